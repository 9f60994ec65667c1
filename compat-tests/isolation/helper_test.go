package isolation_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// TestHelperRefuses runs bobbin-exec by hand. Each case is a line of bash, run as root, in which x is the helper
// as the NM's user would run it. $d is a folder of that user's.
func TestHelperRefuses(t *testing.T) {
	t.Parallel()
	const policy = "/etc/bobbin/container-executor.cfg"
	cases := []struct{ command, want string }{
		{"x check", "ok hadoop true"},
		{"SECRET=1 x run bob -- /bin/bash bash -c 'id -G; env | grep -c SECRET'", "ok 47003 false 47003 47004 0"},
		{"x run alice -folder $d/a; stat -c '%u:%g %a' $d/a", "ok 47002 false 47002:47001 2750"},
		{"x run bob -folder $d/a", "it belongs to uid 47002, not 47003"},
		{"x run alice -folder $d/a/b", "must be a folder that belongs to the NodeManager's user"},
		{"x run alice -folder /etc/b", "must be a folder that belongs to the NodeManager's user"},
		{"x run alice -folder $d/..", "only a NodeManager runs this program"},
		{"x run alice -folder /proc/self/root$d/b", "must be a folder that belongs to the NodeManager's user"},
		{"mkdir -m 0 $d/../closed; ln -s ../closed $d/link; x run alice -folder $d/link; stat -c %u $d/../closed", "not a directory 0"},
		{"mkdir -m 700 $d/lost+found; x run alice -folder $d/lost+found", "it belongs to uid 0"},
		{"x run alice -cgroup $d", "it is not a cgroup"},
		{"x run alice -cgroup /sys/fs/cgroup", "must be a folder that belongs to the NodeManager's user"},
		{"x run '' -- /bin/true true", `User "" not found`},
		{"x run +0 -- /bin/true true", `User "+0" not found`},
		{"x signal alice 0 -1", "only a NodeManager runs this program"},
		{"x signal alice 0 $$", "operation not permitted"},
		{"as=alice x check", "Permission denied"},
		{"sed -i '1i bobbin.nodemanager.user=alice' $p; x check", "only alice may run this program"},
		{"sed -i '1i allowed.system.users=root,daemon' $p; x run root; x run daemon", "nothing runs as root ok 1 false"},
		{"sed -i /module.enabled/d $p; x run alice -cgroup $d -deny-gpu 0", "module.enabled=true"},
		{"chmod 664 $p; x check", "must belong to root, be writable by nobody else"},
		{"chown yarn /etc/bobbin; x check", "/etc/bobbin must belong to root"},
		{"mv $p $p.real; ln -s $p.real $p; x check", "not be a link"},
		{"rm $p; x check", "copy Hadoop's container-executor.cfg"},
		{"chmod 6055 $h; x check", "others could run or change this program"},
		{"sed -i s/=hadoop/=analysts/ $p; x check", "give it owner root:analysts"},
		{"chmod 750 $h; x check", "it is not running as root"},
	}
	dir := harness.TempDir(t, "helper")
	script := fmt.Sprintf(`set +eu; h=%s; d=${h%%/*}/own; p=%s; mkdir $d; chown yarn $d; cp $p /etc/policy
		x() { setpriv --reuid ${as:-yarn} --regid $(id -g ${as:-yarn}) --init-groups env $h "$@"; }`, harness.InstalledHelper(dir), policy)
	for _, c := range cases {
		script += fmt.Sprintf("\n{ %s; } 2>&1 | tr '\\n' ' '; echo; rm -f $p; install -m 644 /etc/policy $p; chown 0 /etc/bobbin; chmod 6050 $h", c.command)
	}
	lines := strings.Split(harness.AmongUsers(t, dir, script, "yarn", harness.Cmd{Args: []string{"true"}}).Run(t).Stdout, "\n")
	for i, c := range cases {
		if !strings.Contains(lines[i], c.want) {
			t.Errorf("%s\ngives %q, want %q", c.command, lines[i], c.want)
		}
	}
	if _, err := os.Stat(harness.InstalledHelper(dir)); err == nil {
		t.Error("the host can see the setuid program")
	}
}

func TestNodeManagerSaysWhyItCannotIsolate(t *testing.T) {
	t.Parallel()
	const prefix = "yarn.nodemanager.linux-container-executor."
	for want, c := range map[string]struct {
		settings harness.Settings
		setup    string
	}{
		"needs the setuid program bobbin-exec at /absent/bobbin-exec": {harness.Settings{prefix + "path": "/absent/bobbin-exec"}, ""},
		"give it the NodeManager's group and mode 6050":               {nil, "chgrp 0 $own/bobbin-exec"},
		"min.user.id is \"1k\"":                                       {nil, "sed -i '1i min.user.id=1k' /etc/bobbin/container-executor.cfg"},
		"as root, run: ":                                              {harness.Settings{"yarn.nodemanager.resource.cpu.enabled": "true", prefix + "cgroups.hierarchy": "/absent/yarn"}, ""},
	} {
		r := newRig(t, c.settings, c.setup)
		r.node.Launch(t)
		if result := r.node.Wait(t); result.Code != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("exit code %d; want 1 and %q in\n%s", result.Code, want, result.Stderr)
		}
	}
}
