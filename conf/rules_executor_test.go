package conf_test

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func TestWhatTheLinuxExecutorLacksIsSaid(t *testing.T) {
	for text, want := range map[string]string{
		"NM.linux-container-executor.group=hadoop":         "silent",
		"NM.runtime.linux.allowed-runtimes=default,docker": "notice",
		"NM.runtime.linux.allowed-runtimes=docker":         "refusal",
		"NM.runtime.linux.docker.capabilities=CHOWN":       "silent",
		"NM.runtime.linux.sandbox-mode=enforcing":          "refusal",
		"NM.network-tagging-handler.enabled=true":          "refusal",
		"NM.linux-container-executor.cgroups.mount=true":   "notice",
		"NM.resource.disk.enabled=true":                    "notice",
		"NM.resource.disk.enabled=false":                   "silent",
	} {
		off, on := conftest.New(t, settings(text)), conftest.New(t, settings(text+" NM.container-executor.class="+conf.LinuxExecutor))
		if got := verdict(off.Review(conf.NodeManager)) + " " + verdict(on.Review(conf.NodeManager)); got != "silent "+want {
			t.Errorf("%s: without and with the executor: %s, want silent %s", text, got, want)
		}
	}
}
