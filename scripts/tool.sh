#!/usr/bin/env bash
# tool.sh NAME ARG...: runs a pinned version of a Go tool. It takes conda-forge's
# build where there is micromamba, since building one from source takes minutes.
set -euo pipefail
name=$1
shift
case $name in
golangci-lint) version=2.12.2 package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
goreleaser) version=2.11.2 package=github.com/goreleaser/goreleaser/v2 ;;
*) echo "no tool named $name" >&2 && exit 2 ;;
esac
prefix=${BOBBIN_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bobbin}/$name-$version

if [ -x "$prefix/bin/$name" ] ||
	{ command -v micromamba && micromamba create -q -y -p "$prefix" -c conda-forge "$name=$version"; } >/dev/null; then
	exec "$prefix/bin/$name" "$@"
fi
exec go run "$package@v$version" "$@"
