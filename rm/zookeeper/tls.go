package zookeeper

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/bobbin-yarn/bobbin/conf"
)

// readTLS returns nil where TLS is off. Without a trust store, the host's roots are trusted.
func readTLS(cfg *conf.Config) (*tls.Config, error) {
	on := conf.RMZKTLS.Get(cfg)
	if conf.ZKTLS.IsSet(cfg) {
		on = conf.ZKTLS.Get(cfg)
	}
	if !on {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if conf.ZKKeystore.IsSet(cfg) {
		own, err := readStore(cfg, conf.ZKKeystore, conf.ZKKeystorePassword, decodeIdentity)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{own}
	}
	if conf.ZKTruststore.IsSet(cfg) {
		roots, err := readStore(cfg, conf.ZKTruststore, conf.ZKTruststorePassword, decodeRoots)
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	return config, nil
}

func readStore[T any](cfg *conf.Config, file, password conf.Key[string], decode func([]byte, string) (T, error)) (value T, err error) {
	data, err := os.ReadFile(file.Get(cfg))
	if err == nil {
		value, err = decode(data, password.Get(cfg))
	}
	if err != nil {
		return value, file.Errorf(cfg, "cannot read %s as JKS, PKCS #12 or PEM with %s: %w", file.Get(cfg), password.Name(), err)
	}
	return value, nil
}

// Files are told apart by what they hold: Java's keytool writes PKCS #12 under any name.
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }
func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

func decodeIdentity(data []byte, password string) (tls.Certificate, error) {
	switch {
	case isJKS(data):
		return identityInJKS(data, []byte(password))
	case isPEM(data):
		return tls.X509KeyPair(data, data)
	}
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	own := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range chain {
		own.Certificate = append(own.Certificate, issuer.Raw)
	}
	return own, nil
}

func identityInJKS(data, password []byte) (own tls.Certificate, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), password); err != nil {
		return own, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, password)
		if err != nil {
			return own, err
		}
		for _, certificate := range entry.CertificateChain {
			own.Certificate = append(own.Certificate, certificate.Content)
		}
		own.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return own, err
	}
	return own, errors.New("it holds no private key")
}

func decodeRoots(data []byte, password string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	var certificates []*x509.Certificate
	var err error
	switch {
	case isJKS(data):
		certificates, err = rootsInJKS(data, []byte(password))
	case isPEM(data):
		roots.AppendCertsFromPEM(data)
	default:
		certificates, err = pkcs12.DecodeTrustStore(data, password)
	}
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	if err == nil && roots.Equal(x509.NewCertPool()) {
		err = errors.New("it holds no trusted certificate")
	}
	return roots, err
}

func rootsInJKS(data, password []byte) ([]*x509.Certificate, error) {
	store := keystore.New()
	if err := store.Load(bytes.NewReader(data), password); err != nil {
		return nil, err
	}
	var der []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			der = append(der, entry.Certificate.Content...)
		}
	}
	return x509.ParseCertificates(der)
}
