// Package directory finds users' groups in LDAP, by the settings of stock's LdapGroupsMapping.
package directory

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-ldap/ldap/v3"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

// ErrFailed marks a question that the directory did not answer.
var ErrFailed = errors.New("cannot ask LDAP")

// A Directory is safe for concurrent use. It connects anew for each user, whose groups the caller keeps.
type Directory struct {
	cfg      *conf.Config
	recase   bool
	servers  []server
	accounts []account

	// These move on from one that fails.
	server, account atomic.Int32
}

type server struct {
	url    string
	suffix string      // the name in the URL, below which the bases lie
	tls    *tls.Config // nil for plain TCP
}

type account struct{ name, password string }

// New reads the settings. With recase, the conversion rule applies to the groups' names.
func New(cfg *conf.Config, recase bool) (*Directory, error) {
	d := &Directory{cfg: cfg, recase: recase}
	for _, text := range conf.LDAPURLs.Get(cfg) {
		s, err := newServer(cfg, text)
		if err != nil {
			return nil, err
		}
		d.servers = append(d.servers, s)
	}
	if len(d.servers) == 0 {
		return nil, conf.LDAPURLs.Errorf(cfg, "groups from LDAP need a server, such as ldaps://host")
	}
	keys := []conf.LDAPBindKeys{conf.LDAPBind}
	for i, name := range conf.LDAPBindUsers.Get(cfg) {
		keys = append(keys[:i], conf.LDAPBindOf.For(name))
	}
	for _, k := range keys {
		password, err := readPassword(cfg, k.File, k.Alias.Get(cfg), k.Password.Name())
		if err != nil {
			return nil, err
		}
		d.accounts = append(d.accounts, account{k.User.Get(cfg), password})
	}
	for _, key := range []conf.Key[string]{conf.LDAPUserFilter, conf.LDAPGroupFilter} {
		if _, err := ldap.CompileFilter(filterOf(cfg, key)); err != nil {
			return nil, key.Errorf(cfg, "%w", err)
		}
	}
	return d, nil
}

// readPassword returns the first password under one of the keys, or else the one in the file.
func readPassword(cfg *conf.Config, file conf.Key[string], keys ...string) (string, error) {
	for _, key := range keys {
		if password, err := secrets.Password(cfg, key); password != "" || err != nil {
			return password, err
		}
	}
	return secrets.PasswordInFile(cfg, file)
}

func newServer(cfg *conf.Config, text string) (s server, err error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "ldap" && u.Scheme != "ldaps" {
		return s, conf.LDAPURLs.Errorf(cfg, "%q is not of the form ldap://host:port or ldaps://host:port", text)
	}
	if conf.LDAPTLS.Get(cfg) {
		u.Scheme = "ldaps"
	}
	if s.url, s.suffix = u.Scheme+"://"+u.Host, strings.TrimPrefix(u.Path, "/"); u.Scheme == "ldaps" {
		s.tls, err = readTLS(cfg, u.Hostname())
	}
	return s, err
}

func readTLS(cfg *conf.Config, host string) (*tls.Config, error) {
	own, ownErr := readPassword(cfg, conf.LDAPKeystorePasswordFile, conf.LDAPKeystorePassword.Name())
	trust, trustErr := readPassword(cfg, conf.LDAPTruststorePasswordFile, conf.LDAPTruststorePassword.Name())
	if err := cmp.Or(ownErr, trustErr); err != nil {
		return nil, err
	}
	cfg, err := cfg.With(map[string]string{
		conf.LDAPKeystorePassword.Name(): own, conf.LDAPTruststorePassword.Name(): trust, conf.CredentialClearText.Name(): "true",
	})
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if conf.LDAPKeystore.IsSet(cfg) {
		identity, err := secrets.Keystore(cfg, conf.LDAPKeystore, conf.LDAPKeystorePassword, conf.LDAPKeystorePassword)
		if err != nil {
			return nil, err
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity(), nil }
	}
	roots, err := secrets.Truststore(cfg, conf.LDAPTruststore, conf.LDAPTruststorePassword)
	return secrets.Verifying(config, roots, host, "DEFAULT"), err
}

// Groups returns none for a user whom the directory does not know.
func (d *Directory) Groups(user string) (groups []string, err error) {
	failures := 0
	for range conf.LDAPAttempts.Get(d.cfg) {
		at, as := d.server.Load(), d.account.Load()
		s, a := d.servers[at], d.accounts[as]
		if groups, err = d.ask(s, a, user); err == nil {
			return groups, nil
		}
		if ldap.IsErrorWithCode(err, ldap.LDAPResultInvalidCredentials) {
			d.account.CompareAndSwap(as, (as+1)%int32(len(d.accounts)))
		} else if failures++; failures%conf.LDAPAttemptsEach.Get(d.cfg) == 0 {
			d.server.CompareAndSwap(at, (at+1)%int32(len(d.servers)))
		}
		err = fmt.Errorf("%w at %s as %q: %w", ErrFailed, s.url, a.name, err)
	}
	return nil, err
}

func (d *Directory) ask(s server, a account, user string) ([]string, error) {
	conn, err := ldap.DialURL(s.url, ldap.DialWithDialer(&net.Dialer{Timeout: max(0, conf.LDAPConnectTimeout.Get(d.cfg))}), ldap.DialWithTLSConfig(s.tls))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	conn.SetTimeout(max(0, conf.LDAPReadTimeout.Get(d.cfg)))
	if a.name != "" {
		if err := conn.Bind(a.name, a.password); err != nil {
			return nil, err
		}
	}
	groups, err := inquiry{d.cfg, conn, s.suffix}.groups(user)
	if recase, ok := map[string]func(string) string{"to_lower": strings.ToLower, "to_upper": strings.ToUpper}[conf.LDAPCase.Get(d.cfg)]; ok && d.recase {
		for i, group := range groups {
			groups[i] = recase(group)
		}
	}
	return groups, err
}
