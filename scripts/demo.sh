#!/usr/bin/env bash
# Starts a cluster in a temporary folder and runs a shell job on it; then, given
# a JDK and Maven, stock Hadoop's wordcount.
set -euo pipefail
cd "$(dirname "$0")/.."

dir=$(mktemp -d)
mkfifo "$dir/banner"
bin/bobbin dev --dir "$dir/cluster" >"$dir/banner" &
cluster=$!
trap 'kill "$cluster" && wait "$cluster"; rm -rf "$dir"' EXIT
exec 3<"$dir/banner"
read -r _ <&3 # bobbin dev prints its first line once the node is active
export HADOOP_CONF_DIR=$dir/cluster/conf

echo "A shell job in four containers:"
# shellcheck disable=SC2016 # The containers expand these.
bin/bobbin run -n 4 -- sh -c 'echo "hello from $CONTAINER_ID"'
echo

if command -v javac >/dev/null && command -v mvn >/dev/null; then
	go run ./compat-tests/demo "$HADOOP_CONF_DIR"
else
	echo "With JDK 17 and Maven installed, the demo goes on to run Hadoop's wordcount."
fi
