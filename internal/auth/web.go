package auth

import (
	"crypto/tls"
	"log/slog"
	"net/netip"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
	"github.com/bobbin-yarn/bobbin/kerberos"
)

// WebLogin is a daemon's side of SPNEGO.
type WebLogin struct {
	Cookies *Cookies

	acceptor  *kerberos.Acceptor
	shortName func(string) (string, error)
}

// WebLogin returns nil unless the web ports ask for Kerberos.
func (a *Authority) WebLogin() *WebLogin { return a.webLogin }

// OptionalWebLogin takes tickets for a NodeManager's own principal, which clients show unasked, where there
// is Kerberos and no SPNEGO. Otherwise nobody could read a running container's logs. It is nil elsewhere.
func (a *Authority) OptionalWebLogin() *WebLogin { return a.optionalWebLogin }

// WebTLS returns nil unless the web ports speak TLS.
func (a *Authority) WebTLS() *tls.Config { return a.webTLS }

func (a *Authority) openWeb(cfg *conf.Config) (err error) {
	if conf.HTTPSOnly(cfg) {
		if a.webTLS, err = secrets.ServerTLS(cfg); err != nil {
			return err
		}
		a.webTLS.ClientAuth = tls.NoClientCert // in stock only the shuffle asks for one
	}
	if conf.SPNEGO(cfg) {
		a.webLogin, err = newWebLogin(cfg, a.log)
	} else if a.Secure() && cfg.Runner() == conf.NodeManager {
		a.optionalWebLogin = &WebLogin{newCookies(cfg, a.log), a.Kerberos().Acceptor(), a.shortName}
	}
	return err
}

func newWebLogin(cfg *conf.Config, log *slog.Logger) (*WebLogin, error) {
	principal, keytab, host := conf.RMWebPrincipal, conf.RMWebKeytab, conf.RMWebAddress.Host(cfg)
	if cfg.Runner() == conf.NodeManager {
		principal, keytab, host = conf.NMWebPrincipal, conf.NMWebKeytab, conf.NMWebAddress.Host(cfg)
	}
	if conf.WebKeytab.IsSet(cfg) || !principal.IsSet(cfg) || !keytab.IsSet(cfg) {
		principal, keytab = conf.WebPrincipal, conf.WebKeytab
	}
	krb5, err := KerberosConfig(cfg)
	if err != nil {
		return nil, err
	}
	l := &WebLogin{Cookies: newCookies(cfg, log)}
	if l.acceptor, err = kerberos.NewWebAcceptor(krb5, OwnPrincipal(principal.Get(cfg), host), keytab.Get(cfg)); err != nil {
		return nil, keytab.Errorf(cfg, "%w", err)
	}
	rules := conf.AuthToLocal
	if conf.WebNameRules.IsSet(cfg) {
		rules = conf.WebNameRules
	}
	l.shortName, err = readRules(cfg, rules)
	return l, err
}

// Accept checks an Authorization header. It returns who has logged in, and any WWW-Authenticate header for the reply.
func (l *WebLogin) Accept(authorization string, from netip.Addr) (s Session, reply string, err error) {
	client, reply, err := l.acceptor.AcceptHTTP(authorization, from)
	if err == nil {
		s.Principal = client.String()
		s.User, err = l.shortName(s.Principal)
	}
	return s, reply, err
}
