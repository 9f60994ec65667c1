package kerberos

import (
	"os"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/kdctest"
)

// Users are often in a company's realm, and services in the cluster's. Here a third lies between.
func TestTicketsCrossRealms(t *testing.T) {
	realms := []string{"USERS.TEST", "TEST", kdctest.Realm}
	kdcs, text := map[string]*kdctest.KDC{}, "[realms]\n"
	for _, name := range realms {
		kdcs[name] = kdctest.StartRealm(t, name)
		text += name + " = {\nkdc = " + kdcs[name].Address + "\n}\n"
	}
	for i, to := range realms[1:] {
		trust := "addprinc -clearpolicy -pw shared krbtgt/" + to + "@" + realms[i]
		kdcs[realms[i]].Admin(t, trust)
		kdcs[to].Admin(t, trust)
	}
	users, cluster := kdcs[realms[0]], kdcs[kdctest.Realm]
	must(0, os.WriteFile(cluster.Dir+"/all.conf", []byte(text), 0o600))
	config := must(LoadConfig(cluster.Dir + "/all.conf"))
	alice := must(FromCache(config, users.Kinit(t, "alice")))
	service := must(FromKeytab(config, rm.String(), cluster.Keytab(t, "rm/localhost")))
	if _, _, err := handshake(t, alice, service.Acceptor(), AuthConf); err != nil || !strings.HasSuffix(alice.Principal(), "@USERS.TEST") {
		t.Errorf("%s got %v", alice.Principal(), err)
	}
}
