package proxy

import (
	"net/url"
	"testing"
)

func FuzzARequestStaysAtItsMaster(f *testing.F) {
	f.Add("worker:4040/ui/", "/../..//@other/%2e%2e/?user.name=x")
	f.Add("https://u:p@worker?a=1#b", "/x")
	f.Fuzz(func(t *testing.T, registered, asked string) {
		base, ok := trackingURL(registered, "http")
		request, err := url.ParseRequestURI(asked)
		if !ok || err != nil {
			return
		}
		if to := below(base, request.EscapedPath(), request); to.Host != base.Host || to.User != nil || to.Query().Has("user.name") {
			t.Errorf("%q under %q leads to %s", asked, registered, to)
		}
	})
}
