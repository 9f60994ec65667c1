package kerberos

import "testing"

func TestStockClients(t *testing.T) {
	r := newRig(t)
	r.startBoth()
	wantText(t, r.stock(r.Kinit(t, "alice")).Yarn("node", "-list").Run(t).Stdout, "Total Nodes:1")
}
