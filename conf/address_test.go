package conf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

// settings reads "key=value key=value", where RM. and NM. stand for the daemons' prefixes.
func settings(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(strings.NewReplacer("RM.", "yarn.resourcemanager.", "NM.", "yarn.nodemanager.").Replace(text)) {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return values
}

func TestWhereDaemonsListenAndAreFound(t *testing.T) {
	const closed = "127.0.0.1:8031 as 127.0.0.1; dial [127.0.0.1:8031]; 127.0.0.1:8042 as 127.0.0.1; port on 127.0.0.1"
	for text, want := range map[string]string{
		"":                               closed,
		"NM.hostname=node1":              closed,
		"NM.webapp.address=0.0.0.0:8042": closed,
		"RM.address=${RM.hostname}:9000": closed,
		"RM.address=localhost:9000":      closed,
		"RM.bind-host=0.0.0.0 bobbin.own-user-only=true": closed,
		"RM.hostname=localhost":                          "localhost:8031 as localhost; dial [localhost:8031]; 127.0.0.1:8042 as 127.0.0.1; port on 127.0.0.1",
		"RM.hostname=rm":                                 "rm:8031 as rm; dial [rm:8031]; 0.0.0.0:8042 as ; port on 0.0.0.0",
		"RM.hostname=0.0.0.0":                            "0.0.0.0:8031 as ; dial [127.0.0.1:8031]; 0.0.0.0:8042 as ; port on 0.0.0.0",
		"RM.resource-tracker.address=rm NM.hostname=n":   "rm:8031 as rm; dial [rm:8031]; n:8042 as n; port on 0.0.0.0",
		"NM.bind-host=10.0.0.2":                          "127.0.0.1:8031 as 127.0.0.1; dial [127.0.0.1:8031]; 10.0.0.2:8042 as 10.0.0.2; port on 10.0.0.2",
		"RM.hostname=rm RM.bind-host=0.0.0.0 NM.hostname=n NM.bind-host=0.0.0.0":                                           "0.0.0.0:8031 as rm; dial [rm:8031]; 0.0.0.0:8042 as n; port on 0.0.0.0",
		"RM.ha.enabled=true RM.ha.rm-ids=a,b RM.ha.id=b RM.hostname.a=x RM.hostname.b=y RM.resource-tracker.address.b=z:1": "z:1 as z; dial [x:8031 z:1]; 0.0.0.0:8042 as ; port on 0.0.0.0",
	} {
		cfg := conftest.New(t, settings(text))
		rm, nm := conf.RMTrackerAddress.Endpoint(cfg), conf.NMWebAddress.Endpoint(cfg)
		got := fmt.Sprintf("%s as %s; dial %s; %s as %s; port on %s", rm.Bind, rm.Host, conf.RMTrackerAddress.Dial(cfg),
			nm.Bind, nm.Host, conf.NMPortEndpoint(cfg, conf.NodeVCores).Bind.Host)
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestIncompleteAddressesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"RM.hostname=rm:8032": "yarn.resourcemanager.hostname",
		"RM.address=rm:port":  "yarn.resourcemanager.address",
		"RM.ha.enabled=true":  "yarn.resourcemanager.ha.rm-ids",
		"RM.ha.enabled=true RM.ha.rm-ids=a,b RM.hostname.a=x": "yarn.resourcemanager.hostname.b",
	} {
		_, err := conf.FromMap(settings(text))
		wantError(t, err, want)
	}
}
