package compat

import (
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// conformanceSettings turn on all that a check can need, so that none is skipped.
var conformanceSettings = harness.Settings{
	"yarn.acl.enable":                       "true",
	"yarn.admin.acl":                        "conformance-admin",
	"yarn.cluster.max-application-priority": "10",

	"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms": "15000",

	"yarn.scheduler.capacity.root.acl_administer_queue":      " ",
	"yarn.scheduler.capacity.root.queues":                    "default,other",
	"yarn.scheduler.capacity.root.default.capacity":          "80",
	"yarn.scheduler.capacity.root.default.user-limit-factor": "2",
	"yarn.scheduler.capacity.root.other.capacity":            "20",
}

func TestConformance(t *testing.T) {
	t.Parallel()
	jar := harness.Compile(t, "conformance")
	for protection, only := range map[string]string{
		"authentication": "",
		"integrity":      "Token.node|Token.scheduler|Delegation|Attempt.failing", // each kind of token login
		"privacy":        "",
	} {
		t.Run(protection, func(t *testing.T) {
			c := harness.Start(t, harness.Options{Settings: conformanceSettings.With(harness.Settings{"hadoop.rpc.protection": protection})})
			result := c.Program(jar, "conformance.Conformance", c.ConfDir, "conformance.other-queue=root.other", "conformance.only="+only).Try(t)
			t.Log("\n" + result.Stdout)
			if result.Code != 0 || strings.Contains(result.Stdout, "SKIP ") {
				t.Fatalf("exit code %d; every check must run and pass\n%.2000s", result.Code, result.Stderr)
			}
		})
	}
}
