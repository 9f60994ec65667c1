package nm

import (
	"fmt"
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/internal/httpd/monitor"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/nm/shuffle/mapreduce"
	"github.com/bobbin-yarn/bobbin/nm/shuffle/spark"
)

// sparkStatePrefix, and then a service's name, is its store below the recovery folder.
const sparkStatePrefix = "bobbin-spark-state-"

func (n *node) startShuffle(c conf.Service, options shuffle.Options) (*service, error) {
	switch c.Class {
	case conf.SparkShuffleClass:
		return startSparkShuffle(c, options, n.settings.recoveryDir)
	case conf.TezShuffleClass:
		return startHTTPShuffle(c, options, conf.TezShuffle, "tez")
	default:
		return startHTTPShuffle(c, options, conf.MapReduceShuffle, "ShuffleMetrics")
	}
}

func startHTTPShuffle(c conf.Service, options shuffle.Options, keys conf.HTTPShuffleKeys, bean string) (*service, error) {
	if keys.TLS.Get(c.Config) {
		var err error
		if options.TLS, err = secrets.ServerTLS(c.Config); err != nil {
			return nil, fmt.Errorf("%s: %w", keys.TLS.Name(), err)
		}
	}
	s := mapreduce.New(options, mapreduce.Settings{
		// Without Kerberos, whoever reaches the node can do worse.
		UnsignedDeletion: !auth.Secure(c.Config) || conf.TezUnsignedDeletion.Get(c.Config),
		Tez:              c.Class == conf.TezShuffleClass,
		KeepAlive:        keys.KeepAlive.Get(c.Config),
		KeepAliveTimeout: keys.KeepAliveTimeout.Get(c.Config),
		MaxConnections:   keys.MaxConnections.Get(c.Config),
	})
	return &service{s, c.Names, func(b *monitor.Beans) {
		stats := s.Stats()
		b.Add(bean, "mapred", httpd.Fields{
			"ShuffleOutputBytes", stats.Bytes.Load(), "ShuffleOutputsOK", stats.Blocks.Load(),
			"ShuffleOutputsFailed", stats.Failures.Load(), "ShuffleConnections", stats.Connections.Load(),
		})
	}}, nil
}

func startSparkShuffle(c conf.Service, options shuffle.Options, recoveryDir string) (*service, error) {
	settings := spark.Settings{
		Authenticate:  conf.SparkAuthenticate.Get(c.Config),
		AlwaysEncrypt: conf.SparkAlwaysEncrypt.Get(c.Config),
		AES:           conf.SparkAES.Get(c.Config) && conf.SparkCipherIsKnown(c.Config),
		AESOnly:       conf.SparkAES.Get(c.Config) && !conf.SparkSASLFallback.Get(c.Config),
		AESVersion:    conf.SparkAESVersion.Get(c.Config),
	}
	if recoveryDir != "" {
		settings.StateDir = filepath.Join(recoveryDir, sparkStatePrefix+c.Names[0])
	}
	options.Disks.GrowIndexCache(int(conf.SparkIndexCache.Get(c.Config)))
	s, err := spark.New(options, settings)
	if err != nil {
		return nil, err
	}
	bean := conf.SparkMetricsName.Get(c.Config)
	return &service{s, c.Names, func(b *monitor.Beans) {
		stats := s.Stats()
		b.AddPlain(bean, bean, httpd.Fields{
			"blockTransferRateBytes_count", stats.Bytes.Load(), "blockTransferRate_count", stats.Blocks.Load(),
			"numCaughtExceptions", stats.Failures.Load(), "numActiveConnections", stats.Connections.Load(),
			"registeredExecutorsSize", s.Executors(),
		})
	}}, nil
}
