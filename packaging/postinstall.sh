#!/bin/sh
# Starts and enables nothing: the operator swaps each daemon in turn.
set -e

getent passwd yarn >/dev/null ||
	useradd --system --home-dir /var/lib/hadoop-yarn --create-home --shell /usr/sbin/nologin yarn

# The helper is setuid only where the operator has written its policy. An upgrade keeps it so.
policy=/etc/bobbin/container-executor.cfg
if [ -f "$policy" ]; then
	group=$(sed -n 's/^[[:space:]]*yarn\.nodemanager\.linux-container-executor\.group[[:space:]]*=[[:space:]]*\([^[:space:]#]*\).*/\1/p' "$policy" | tail -n 1)
	if [ -n "$group" ] && chown "root:$group" /usr/bin/bobbin-exec; then
		chmod 6050 /usr/bin/bobbin-exec
	fi
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
