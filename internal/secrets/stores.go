package secrets

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/memo"
)

// Keystore reads the store that a key names, and returns a function that gives its key and certificates as they are by then.
func Keystore(cfg *conf.Config, file, password, keyPassword conf.Key[string]) (func() *tls.Certificate, error) {
	outer, outerErr := Password(cfg, password.Name())
	inner, innerErr := Password(cfg, keyPassword.Name())
	if err := cmp.Or(outerErr, innerErr); err != nil {
		return nil, err
	}
	store := &memo.File[*tls.Certificate]{Path: file.Get(cfg), Parse: func(data []byte) (*tls.Certificate, error) {
		own, err := decodeIdentity(data, outer, cmp.Or(inner, outer))
		return &own, err
	}}
	if _, err := store.Get(); err != nil {
		return nil, unreadable(cfg, file, password, err)
	}
	return func() *tls.Certificate {
		own, _ := store.Get() // the last good one serves while the file is replaced
		return own
	}, nil
}

// Truststore reads the store that a key names. If it names none, the pool is nil, which stands for the host's roots.
func Truststore(cfg *conf.Config, file, password conf.Key[string]) (*x509.CertPool, error) {
	if !file.IsSet(cfg) {
		return nil, nil
	}
	secret, err := Password(cfg, password.Name())
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file.Get(cfg))
	var roots *x509.CertPool
	if err == nil {
		roots, err = decodeRoots(data, secret)
	}
	if err != nil {
		return nil, unreadable(cfg, file, password, err)
	}
	return roots, nil
}

func unreadable(cfg *conf.Config, file, password conf.Key[string], err error) error {
	return file.Errorf(cfg, "cannot read %s as JKS, PKCS #12 or PEM with %s: %w", file.Get(cfg), password.Name(), err)
}

// Files are told apart by what they hold: Java's keytool writes PKCS #12 under any name.
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }
func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

func decodeIdentity(data []byte, password, keyPassword string) (tls.Certificate, error) {
	switch {
	case isJKS(data):
		return identityInJKS(data, []byte(password), []byte(keyPassword))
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

func identityInJKS(data, password, keyPassword []byte) (own tls.Certificate, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), password); err != nil {
		return own, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, keyPassword)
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
		if certificates, err = pkcs12.DecodeTrustStore(data, password); err != nil {
			// One file often serves as both stores.
			if _, leaf, others, keyErr := pkcs12.DecodeChain(data, password); keyErr == nil {
				certificates, err = slices.Concat(others, []*x509.Certificate{leaf}), nil
			}
		}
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
	// Without a password Java skips the check of the file's digest, which comes last.
	if err := store.Load(bytes.NewReader(data), password); err != nil && (len(password) > 0 || !strings.Contains(err.Error(), "invalid digest")) {
		return nil, err
	}
	var der []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			der = append(der, entry.Certificate.Content...)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			der = append(der, chain[0].Content...)
		}
	}
	return x509.ParseCertificates(der)
}
