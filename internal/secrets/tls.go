package secrets

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

// ServerTLS returns a server's side as ssl-server.xml describes it. It follows changes of the key store.
func ServerTLS(cfg *conf.Config) (*tls.Config, error) {
	keys := conf.TLSServer
	cfg, config, err := side(cfg, keys)
	if err != nil {
		return nil, err
	}
	if !keys.Keystore.IsSet(cfg) {
		return nil, keys.Keystore.Errorf(cfg, "TLS needs a key store; name it in %s", keys.File.Get(cfg))
	}
	own, err := Keystore(cfg, keys.Keystore, keys.KeystorePassword, keys.KeyPassword)
	if err != nil {
		return nil, err
	}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own(), nil }
	if config.CipherSuites, err = cipherSuites(cfg); err == nil && conf.TLSClientCerts.Get(cfg) {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = Truststore(cfg, keys.Truststore, keys.TruststorePassword)
	}
	return config, err
}

// side returns the settings with one side's file, and the versions of TLS that they allow. None before 1.2 is ever spoken.
func side(cfg *conf.Config, keys conf.TLSKeys) (*conf.Config, *tls.Config, error) {
	cfg, err := cfg.Over(keys.File.Get(cfg))
	if err != nil {
		return nil, nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	// Stock's default is 1.2, by which its servers mean whatever the JVM has.
	if versions := conf.TLSProtocols.Get(cfg); !slices.Contains(versions, "TLSv1.2") {
		if config.MinVersion = tls.VersionTLS13; !slices.Contains(versions, "TLSv1.3") {
			return nil, nil, conf.TLSProtocols.Errorf(cfg, "list TLSv1.2 or TLSv1.3; older versions are not spoken")
		}
	}
	return cfg, config, nil
}

// cipherSuites applies the two lists of patterns to TLS 1.2. Go leaves no choice in 1.3.
func cipherSuites(cfg *conf.Config) (ids []uint16, err error) {
	matches := func(key conf.Key[[]string], name string) bool {
		return slices.ContainsFunc(key.Get(cfg), func(pattern string) bool {
			ok, bad := regexp.MatchString("^(?:"+pattern+")$", name)
			if bad != nil {
				err = key.Errorf(cfg, "%w", bad)
			}
			return ok
		})
	}
	ids = []uint16{} // nil would mean all
	for _, suite := range tls.CipherSuites() {
		if (!conf.TLSOnlyCiphers.IsSet(cfg) || matches(conf.TLSOnlyCiphers, suite.Name)) && !matches(conf.TLSNotCiphers, suite.Name) {
			ids = append(ids, suite.ID)
		}
	}
	return ids, err
}

// clientTLS returns a client's side as ssl-client.xml describes it. Without a trust store, the host's roots are trusted.
func clientTLS(cfg *conf.Config) (forHost func(string) *tls.Config, err error) {
	keys := conf.TLSClient
	cfg, base, err := side(cfg, keys)
	if err != nil {
		return nil, err
	}
	roots, err := Truststore(cfg, keys.Truststore, keys.TruststorePassword)
	if err != nil {
		return nil, err
	}
	if conf.TLSClientCerts.Get(cfg) {
		own, err := Keystore(cfg, keys.Keystore, keys.KeystorePassword, keys.KeyPassword)
		if err != nil {
			return nil, err
		}
		base.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own(), nil }
	}
	check := conf.TLSHostnameCheck.Get(cfg)
	return func(host string) *tls.Config { return Verifying(base, roots, host, check) }, nil
}

// Verifying returns a copy of a client's side that checks the server as Hadoop does, which unlike
// Go takes a certificate's common name for a host. check is a value of hadoop.ssl.hostname.verifier.
func Verifying(base *tls.Config, roots *x509.CertPool, host, check string) *tls.Config {
	config := base.Clone()
	config.ServerName, config.InsecureSkipVerify = host, true // VerifyConnection takes the place of Go's check
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf, host := *state.PeerCertificates[0], cmp.Or(host, state.ServerName)
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		if _, err := leaf.Verify(options); err != nil {
			return fmt.Errorf("%w; check the trust store", err)
		}
		if len(leaf.DNSNames) == 0 {
			leaf.DNSNames = []string{leaf.Subject.CommonName}
		}
		if check == "ALLOW_ALL" || check == "DEFAULT_AND_LOCALHOST" && slices.Contains([]string{"localhost", "localhost.localdomain", "127.0.0.1", "::1"}, host) {
			return nil
		}
		if host == "" {
			return errors.New("the server's certificate cannot be checked against an address; use its name")
		}
		return leaf.VerifyHostname(host)
	}
	return config
}

const connectTimeout = 20 * time.Second

// Transport returns a transport that reads ssl-client.xml and its stores at its first HTTPS connection.
func Transport(cfg *conf.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout}
	t := &http.Transport{DialContext: dialer.DialContext, IdleConnTimeout: time.Minute}
	DialTLS(t, cfg)
	return t
}

// DialTLS makes a transport speak TLS as ssl-client.xml says, over the connections of its DialContext.
func DialTLS(t *http.Transport, cfg *conf.Config) {
	var loaded atomic.Pointer[func(string) *tls.Config]
	t.DialTLSContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if loaded.Load() == nil { // a failure is not kept, so that mending the files is enough
			forHost, err := clientTLS(cfg)
			if err != nil {
				return nil, err
			}
			loaded.Store(&forHost)
		}
		socket, err := t.DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		host, _, _ := net.SplitHostPort(addr) // it has been dialled
		conn := tls.Client(socket, (*loaded.Load())(host))
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = socket.Close()
			return nil, err
		}
		return conn, nil
	}
}
