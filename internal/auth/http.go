package auth

import (
	"net/http"
	"net/http/cookiejar"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
	"github.com/bobbin-yarn/bobbin/kerberos"
)

// HTTPClient returns a client with the stores of ssl-client.xml, which answers SPNEGO's challenge
// with a login, if that is not nil. It has no timeout.
func HTTPClient(cfg *conf.Config, login *kerberos.Login) *http.Client {
	return httpClientOn(secrets.Transport(cfg), login)
}

func httpClientOn(transport *http.Transport, login *kerberos.Login) *http.Client {
	client := &http.Client{Transport: login.Transport(transport)}
	if login != nil { // the server's cookie spares later requests the challenge
		client.Jar, _ = cookiejar.New(nil) // it never fails
	}
	return client
}

// NodeHTTPClient is HTTPClient for NodeManagers, on a transport from [secrets.Transport] that the caller has tuned.
// See [Authority.OptionalWebLogin].
func NodeHTTPClient(cfg *conf.Config, transport *http.Transport, login *kerberos.Login) *http.Client {
	client := httpClientOn(transport, login)
	if nodes, err := kerberos.ParsePrincipal(conf.NMPrincipal.Get(cfg)); err == nil && login != nil && !conf.SPNEGO(cfg) {
		client.Transport = login.Volunteering(transport, nodes)
	}
	return client
}
