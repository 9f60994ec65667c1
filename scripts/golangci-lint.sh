#!/usr/bin/env bash
# Runs golangci-lint: conda-forge's build where there is micromamba, since
# building it from source takes minutes.
set -euo pipefail
version=2.12.2
prefix=${BOBBIN_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bobbin}/golangci-lint-$version

if [ -x "$prefix/bin/golangci-lint" ] ||
	{ command -v micromamba && micromamba create -q -y -p "$prefix" -c conda-forge "golangci-lint=$version"; } >/dev/null; then
	exec "$prefix/bin/golangci-lint" "$@"
fi
exec go run "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version" "$@"
