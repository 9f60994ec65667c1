package main

import (
	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/internal/kdctest"
)

var _ = add(group{"privacy", 8, privacy})

// privacy is the headline scenario under Kerberos, with every heartbeat and allocate call encrypted.
func privacy(t harness.T, s *side) []figure {
	plain, kdc := best(t, s.RM), kdctest.Start(t)
	secure := plain.scenario
	secure.javaOptions = []string{kdc.JavaOption()}
	secure.settings = harness.Settings{
		"bobbin.kerberos.krb5-conf":      kdc.Config,
		"hadoop.security.authentication": "kerberos",
		"hadoop.rpc.protection":          "privacy",
		"yarn.resourcemanager.principal": "rm/localhost@" + kdctest.Realm,
		"yarn.resourcemanager.keytab":    kdc.Keytab(t, "rm/localhost"),
		// The load generator is both the nodes and the user.
		"yarn.nodemanager.principal":                 "load@" + kdctest.Realm,
		"hadoop.security.kerberos.ticket.cache.path": kdc.Kinit(t, "load"),
		// Stock gives an unmanaged master its token only if the owner's short name is the whole principal.
		"hadoop.security.auth_to_local":           "RULE:[2:$1]",
		"hadoop.security.auth_to_local.mechanism": "mit",
	}
	o := run(t, s.RM, secure)
	return []figure{
		{title: "Allocations per RM CPU-second, under Kerberos at privacy", value: o.perCPUSecond(), moreIsBetter: true},
		{title: "That as a share of the same without Kerberos", unit: "%", value: 100 * o.perCPUSecond() / plain.perCPUSecond(), moreIsBetter: true},
		{title: "Allocations a second, under Kerberos at privacy", value: o.Rate(), moreIsBetter: true},
	}
}
