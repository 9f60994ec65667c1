package zookeeper

import (
	"crypto/tls"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

// readTLS returns nil where TLS is off. Without a trust store, the host's roots are trusted.
func readTLS(cfg *conf.Config) (_ *tls.Config, err error) {
	on := conf.RMZKTLS.Get(cfg)
	if conf.ZKTLS.IsSet(cfg) {
		on = conf.ZKTLS.Get(cfg)
	}
	if !on {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if conf.ZKKeystore.IsSet(cfg) {
		own, err := secrets.Keystore(cfg, conf.ZKKeystore, conf.ZKKeystorePassword, conf.ZKKeystorePassword)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{*own()}
	}
	config.RootCAs, err = secrets.Truststore(cfg, conf.ZKTruststore, conf.ZKTruststorePassword)
	return config, err
}
