#!/usr/bin/env bash
# Makes sure of the system packages that the tests need. Installs
# the missing ones where it may, and otherwise names the command.
set -euo pipefail

apt=() dnf=()
need() { # need DEBIAN_PACKAGE RPM_PACKAGE PROBE...
	"${@:3}" >/dev/null 2>&1 || { apt+=("$1") dnf+=("$2"); }
}
need openjdk-17-jdk-headless java-17-openjdk-devel "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version
need maven maven command -v mvn
need python3-pip python3-pip python3 -m pip --version
need chromium chromium sh -c 'command -v "${BOBBIN_CHROMIUM:-chromium}" || command -v chromium-browser || command -v google-chrome'
need e2fsprogs e2fsprogs env PATH="$PATH:/usr/sbin:/sbin" mkfs.ext4 -V
need procps procps-ng command -v ps
need libnss-extrausers libnss-extrausers sh -c 'ls /usr/lib*/libnss_extrausers* /usr/lib/*/libnss_extrausers* | grep .'
need krb5-kdc krb5-server env PATH="$PATH:/usr/sbin" sh -c 'command -v krb5kdc'
need krb5-admin-server krb5-server env PATH="$PATH:/usr/sbin" sh -c 'command -v kadmin.local'
need krb5-user krb5-workstation command -v kinit
need slapd openldap-servers env PATH="$PATH:/usr/sbin" sh -c 'command -v slapd'
need curl curl command -v curl
[ ${#apt[@]} -gt 0 ] || exit 0

if command -v apt-get >/dev/null; then
	install="apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y ${apt[*]}"
elif command -v dnf >/dev/null; then
	install="dnf install -y ${dnf[*]}"
else
	echo "The tests need these packages, or your system's equivalents: ${apt[*]}" >&2
	exit 1
fi

if [ "$(id -u)" = 0 ]; then
	sh -c "$install"
elif sudo -n true 2>/dev/null; then
	sudo sh -c "$install"
else
	echo "The tests need more packages. Install them with: sudo sh -c '$install'" >&2
	exit 1
fi
