# Runs as root in a new mount namespace, gives it the tests' Unix users and an
# installed bobbin-exec, and then runs a command as one of them. The host sees none of it.
# Arguments: an empty folder, bobbin-exec, paths that the users need (by line), more set-up, the user, the command.
set -eu
PATH=$PATH:/usr/sbin:/sbin
own=$1 helper=$2 needed=$3 setup=$4 user=$5
shift 5
mount -t tmpfs -o mode=755 tmpfs "$own"

cp -a /etc "$own/etc"
mount --bind "$own/etc" /etc
# With no link among them, the edits below cannot reach a file of the host's.
for file in passwd group nsswitch.conf; do
	{ grep -vE '^(yarn|hadoop|alice|bob|analysts)[:]' "/etc/$file" || :; } >/etc/new
	chmod 644 /etc/new && mv /etc/new "/etc/$file"
done
printf '%s\n' yarn:x:47001:47001::/:/bin/false alice:x:47002:47002::/:/bin/false >>/etc/passwd
printf '%s\n' hadoop:x:47001: alice:x:47002: >>/etc/group
if [ -d /var/lib/extrausers ]; then
	mount -t tmpfs -o mode=755 tmpfs /var/lib/extrausers
	echo bob:x:47003:47003::/:/bin/false >/var/lib/extrausers/passwd
	printf '%s\n' bob:x:47003: analysts:x:47004:bob >/var/lib/extrausers/group
	sed -i -E 's/^(passwd|group):.*/\1: files extrausers/' /etc/nsswitch.conf
fi
if [ -d /run/nscd ]; then mount -t tmpfs tmpfs /run/nscd; fi

rm -rf /etc/bobbin
mkdir -m 755 /etc/bobbin
printf '%s\n' yarn.nodemanager.linux-container-executor.group=hadoop '[gpu]' module.enabled=true >/etc/bobbin/container-executor.cfg
chmod 644 /etc/bobbin/container-executor.cfg
cp "$helper" "$own/bobbin-exec"
chown 0:47001 "$own/bobbin-exec"
chmod 6050 "$own/bobbin-exec"

# A closed folder, such as root's home, is replaced by an open one that holds only what is needed.
mapfile -t paths <<<"$needed"
for i in "${!paths[@]}"; do
	mkdir "$own/$i"
	mount --bind "${paths[i]}" "$own/$i"
done
for i in "${!paths[@]}"; do
	above=${paths[i]}
	while above=${above%/*} && [ -d "$above" ]; do
		if [[ $(stat -c %a "$above") == *[0246] ]]; then mount -t tmpfs -o mode=755 tmpfs "$above"; fi
	done
done
for i in "${!paths[@]}"; do
	if [ ! -e "${paths[i]}" ]; then
		(umask 022 && mkdir -p "${paths[i]}")
		mount --bind "$own/$i" "${paths[i]}"
	fi
done

eval "$setup"
exec setpriv --reuid "$(id -u "$user")" --regid "$(id -g "$user")" --init-groups "$@"
