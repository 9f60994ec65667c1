package zookeeper

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func TestSettings(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"hadoop.zk.address", "a:1, b ,[::1]:3/yarn/one", "[a:1 b:2181 [::1]:3] /yarn/one/x"},
		{"yarn.resourcemanager.zk-address", "old:1", "[old:1] /x"},
		{"yarn.resourcemanager.zk-acl", "digest:u:h=:rwa, world:anyone:r", "[{19 digest u:h=} {1 world anyone}]"},
		{"yarn.resourcemanager.zk-auth", "digest:u:p:q", "[{digest u:p:q}]"},
		{"hadoop.zk.timeout-ms", "5000", "[oldest:1]"},
		{"hadoop.zk.address", "/yarn", "hadoop.zk.address: must list"},
		{"hadoop.zk.acl", "world:anyone:rx", "'x' is not one of"},
		{"hadoop.zk.acl", ",", "grants nothing"},
		{"hadoop.zk.auth", "@/nonexistent", "no such file"},
		{"hadoop.zk.auth", "password", "not of the form"},
	} {
		s, err := ReadSettings(conftest.New(t, map[string]string{conf.ZKStoreAddress.Name(): "oldest:1", c.key: c.value}))
		if got := fmt.Sprintln(s.servers, s.Path("/x"), s.ACL, s.credentials, err); !strings.Contains(got, c.want) {
			t.Errorf("%s=%s gives %s", c.key, c.value, got)
		}
	}
}

func FuzzSettingsAreReadOrRefused(f *testing.F) {
	for _, seed := range []string{"a:1,b/c", "digest:u:h:rwcda", "::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if servers, _, err := parseAddress(text); err == nil && len(servers) == 0 {
			t.Error("no servers, and no error")
		}
		if acl, err := parseACL(text); err == nil && !strings.HasPrefix(text, acl.Scheme+":"+acl.ID+":") {
			t.Errorf("read %v", acl)
		}
		if c, err := parseCredential(text); err == nil && c.scheme+":"+c.secret != text {
			t.Errorf("read %v", c)
		}
	})
}

func FuzzJAAS(f *testing.F) {
	f.Add(`Client { a.Module required keyTab="/k" /* x=y */ principal=p; };`)
	f.Fuzz(func(t *testing.T, text string) {
		if options := parseJAAS(text, "Client"); options != nil && !strings.Contains(text, "Client") {
			t.Errorf("found %v", options)
		}
	})
}
