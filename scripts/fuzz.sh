#!/usr/bin/env bash
# Runs every fuzz test of the given packages, each for $FUZZTIME (10s), and lists
# the failures at the end. Go saves a failing input in the package's testdata/fuzz.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT # a fuzz test that is interrupted passes
corpus=$(go env GOCACHE)/fuzz
packages=$(go list -f '{{.ImportPath}} {{.Dir}}' "$@")
failed=()

while read -r -u 3 package dir; do
	grep -qs '^func Fuzz' "$dir"/*_test.go || continue
	# With -fuzz, the binary has the counters that guide the search.
	if ! go test -c -fuzz . -o "$work/test" "$package" || ! targets=$(cd "$dir" && "$work/test" -test.list '^Fuzz'); then
		failed+=("$package does not build or start")
		continue
	fi
	for target in $targets; do
		echo "$package $target"
		(cd "$dir" && "$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${FUZZTIME:-10s}" \
			-test.fuzzminimizetime 10x -test.fuzzcachedir "$corpus/$package") || failed+=("$package $target")
	done
done 3<<<"$packages"

if ((${#failed[@]})); then
	printf 'FAILED %s\n' "${failed[@]}" >&2
	exit 1
fi
