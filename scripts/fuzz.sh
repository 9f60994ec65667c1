#!/usr/bin/env bash
# Runs every fuzz test of the given packages, each for $FUZZTIME (10s).
set -euo pipefail

for package in "$@"; do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
		echo "$package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-10s}" -fuzzminimizetime 10x "$package"
	done
done
