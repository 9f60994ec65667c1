package migration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// commandsUnder returns the lines of the first block of commands below a heading of the guide.
func commandsUnder(t *testing.T, heading string) []string {
	t.Helper()
	guide, err := os.ReadFile("../../docs/migrating.md")
	harness.Check(t, err)
	_, rest, _ := strings.Cut(string(guide), "# "+heading+"\n")
	section, _, _ := strings.Cut(rest, "\n#")
	_, rest, found := strings.Cut(section, "```sh\n")
	if !found {
		t.Fatalf("the guide has no commands under %q", heading)
	}
	block, _, _ := strings.Cut(rest, "\n```")
	return strings.Split(block, "\n")
}

// A host runs one daemon at a time, of either kind, on one conf folder.
type host struct {
	*harness.Daemon
	role      harness.Role
	variables []string // as the guide names them
	unit      string   // the one that was last started
}

const shortPauses = "sleep() { command sleep 0.2; }; "

var systemctl = regexp.MustCompile(`^sudo systemctl (start|stop|enable --now|disable --now) (\S+)$`)

// follow runs a section of the guide. It calls meanwhile, unless nil, when a drain has been started.
func (h *host) follow(t *testing.T, heading string, meanwhile func(drain *harness.Process)) {
	t.Helper()
	t.Logf("%s: %s", filepath.Base(h.Dir), heading)
	bin := harness.TempDir(t, "bin")
	harness.Check(t, os.Symlink(harness.Binary(t), filepath.Join(bin, "bobbin")))
	for _, line := range commandsUnder(t, heading) {
		if match := systemctl.FindStringSubmatch(line); match != nil {
			h.control(t, match[1], match[2])
			continue
		}
		if strings.Contains(line, "sudo") {
			t.Fatalf("the test has no stand-in for %q", line)
		}
		shell := harness.Cmd{Args: []string{"bash", "-uc", shortPauses + line}, Env: harness.PlainHadoop(t).Env(h.ConfDir())}
		p := shell.WithEnv(h.variables...).WithEnv("DAEMON="+string(h.role), "PATH="+bin+":"+os.Getenv("PATH")).Start(t)
		if meanwhile != nil && strings.HasPrefix(line, "bobbin drain") {
			meanwhile(p)
		}
		result := p.Wait(t)
		if t.Logf("$ %s\n%s", line, result.Output()); result.Code != 0 {
			t.Fatalf("exit code %d", result.Code)
		}
	}
}

// control stands in for systemd.
func (h *host) control(t *testing.T, verb, unit string) {
	t.Helper()
	if verb == "stop" || verb == "disable --now" {
		if unit != h.unit {
			t.Fatalf("the guide stops %s, but %s runs", unit, h.unit)
		}
		h.Stop(t)
		return
	}
	kind, known := map[string]harness.Kind{stockUnit(h.role): original, "bobbin-" + string(h.role): harness.Bobbin}[unit]
	if !known || !h.Exited() {
		t.Fatalf("the guide starts %s after %s", unit, h.unit)
	}
	h.Kind, h.unit = kind, unit
	h.Launch(t)
}

func stockUnit(role harness.Role) string { return "hadoop-yarn-" + string(role) }
