#!/usr/bin/env bash
# Writes the man pages and the shells' completions under bin/share.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf bin/share && mkdir -p bin/share/man bin/share/completions
go build -tags manpages -o bin/share/manpages ./cmd/bobbin
bin/share/manpages bin/share/man
gzip -9n bin/share/man/*.1
go build -o bin/share/bobbin ./cmd/bobbin
for shell in bash zsh fish; do
	bin/share/bobbin completion "$shell" >"bin/share/completions/bobbin.$shell"
done
