package kdctest

import (
	"strings"
	"testing"
)

func TestGrantsTickets(t *testing.T) {
	k := Start(t)
	keytab := k.Keytab(t, "rm/localhost", "HTTP/localhost")
	k.Keytab(t, "rm/localhost") // must leave the first one valid
	cache := k.Kinit(t, "alice")
	if out := k.run(t, "", "kvno", "-c", cache, "-k", keytab, "rm/localhost"); !strings.Contains(out, "keytab entry valid") {
		t.Fatal(out)
	}
	if want := "alice@" + Realm + " for rm/localhost@" + Realm; !strings.Contains(k.Log(), want) {
		t.Fatalf("no %q in:\n%s", want, k.Log())
	}
}
