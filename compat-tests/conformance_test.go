package compat

import (
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// conformanceSettings turn on all that a check can need, but for shortLives.
var conformanceSettings = harness.Settings{
	"yarn.acl.enable":                       "true",
	"yarn.admin.acl":                        "conformance-admin",
	"yarn.cluster.max-application-priority": "10",

	"yarn.scheduler.capacity.root.acl_administer_queue":      " ",
	"yarn.scheduler.capacity.root.queues":                    "default,other",
	"yarn.scheduler.capacity.root.default.capacity":          "80",
	"yarn.scheduler.capacity.root.default.user-limit-factor": "2",
	"yarn.scheduler.capacity.root.other.capacity":            "20",
}

// shortLives let keys roll and grants expire within a minute. They are too short for the other checks on a busy machine.
var shortLives = harness.Settings{
	"yarn.am.liveness-monitor.expiry-interval-ms": "10000",
	"yarn.nm.liveness-monitor.expiry-interval-ms": "10000",

	"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms":        "30000",
	"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs":     "31",
	"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs":        "31",
	"yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs": "31",
}

func TestConformance(t *testing.T) {
	t.Parallel()
	jar := harness.Compile(t, "conformance")
	const protection = "hadoop.rpc.protection"
	var reports []func()
	// The runs mostly wait, so they go on together.
	for _, run := range []struct {
		name, only string
		settings   harness.Settings
	}{
		{"expiry", "^Expiry", shortLives},
		{"authentication", "", nil},
		{"privacy", "", harness.Settings{protection: "privacy"}},
		{"integrity", "Token.node|Token.scheduler|Delegation|Attempt.failing", harness.Settings{protection: "integrity"}}, // each kind of login
	} {
		c := harness.Start(t, harness.Options{Settings: conformanceSettings.With(run.settings)})
		suite := c.Program(jar, "conformance.Conformance", c.ConfDir, "conformance.other-queue=root.other", "conformance.only="+run.only).Start(t)
		reports = append(reports, func() {
			result := suite.Wait(t)
			t.Logf("%s:\n%s", run.name, result.Stdout)
			output := result.Stdout
			if run.only == "" {
				output = strings.ReplaceAll(output, "SKIP Expiry.", "")
			}
			if result.Code != 0 || strings.Contains(output, "SKIP ") {
				t.Errorf("%s: exit code %d; every check must run and pass\n%.2000s", run.name, result.Code, result.Stderr)
			}
		})
	}
	for _, report := range reports {
		report()
	}
}
