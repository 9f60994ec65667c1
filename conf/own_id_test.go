package conf

import (
	"fmt"
	"strings"
	"testing"
)

func TestOwnRMIDIsFoundByAddress(t *testing.T) {
	for hosts, want := range map[[2]string]string{
		{"192.0.2.200", "127.0.0.1"}:   "b <nil>",
		{"127.0.0.2", "127.0.0.1"}:     "a and b are all on this machine",
		{"192.0.2.200", "192.0.2.201"}: "none of a, b has an address",
	} {
		cfg, err := FromMap(map[string]string{
			RMHAEnabled.Name(): "true", rmIDs.Name(): "a,b", rmHostnameOf.For("a").Name(): hosts[0], RMAddress.Name() + ".b": hosts[1] + ":1",
		})
		if err != nil {
			t.Fatal(err)
		}
		id := ""
		if cfg, err = cfg.WithOwnRMID(t.Context()); err == nil {
			id = cfg.OwnRMID()
		}
		if got := fmt.Sprintln(id, err); !strings.Contains(got, want) {
			t.Errorf("%v give %s", hosts, got)
		}
	}
}
