package conf

import (
	"strings"
	"time"
)

// HTTPShuffleKeys are those of MapReduce's shuffle, or of Tez's.
type HTTPShuffleKeys struct {
	Port, MaxConnections Key[int]
	KeepAlive, TLS       Key[bool]
	KeepAliveTimeout     Key[time.Duration]
}

func httpShuffleKeys(prefix string, port int) HTTPShuffleKeys {
	return HTTPShuffleKeys{
		Port:             Int(prefix+"port", port, Between(0, 65535)),
		MaxConnections:   Int(prefix+"max.connections", 0, AtLeast(0)),
		TLS:              Bool(prefix+"ssl.enabled", false),
		KeepAlive:        Bool(prefix+"connection-keep-alive.enable", false),
		KeepAliveTimeout: Duration(prefix+"connection-keep-alive.timeout", 5*time.Second, time.Second, AtLeast(time.Duration(0))),
	}
}

// The shuffles of MapReduce and Tez.
var (
	MapReduceShuffle = httpShuffleKeys("mapreduce.shuffle.", 13562)
	TezShuffle       = httpShuffleKeys("tez.shuffle.", 13563)

	TezUnsignedDeletion = Bool("bobbin.nodemanager.tez-unsigned-deletion", false)
)

// Spark's shuffle service.
var (
	SparkShufflePort = Int("spark.shuffle.service.port", 7337, Between(0, 65535))
	SparkIndexCache  = declare("spark.shuffle.service.index.cache.size", "100m", parseSparkSize, []func(int64) error{Between[int64](0, 1<<40)})
	SparkMetricsName = String("spark.yarn.shuffle.service.metrics.namespace", "sparkShuffleService")

	SparkAuthenticate  = Bool("spark.authenticate", false)
	SparkAlwaysEncrypt = Bool("spark.network.sasl.serverAlwaysEncrypt", false)
	SparkSASLFallback  = Bool("spark.network.crypto.saslFallback", true)
	SparkAESVersion    = Int("spark.network.crypto.authEngineVersion", 1, Between(1, 2))
	SparkAES           = Bool("spark.network.crypto.enabled", false)
)

const (
	sparkCipherKey = "spark.network.crypto.cipher"
	sparkCipher    = "AES/CTR/NoPadding"
)

// SparkCipherIsKnown is false where the refusal of another cipher has been waived.
func SparkCipherIsKnown(c *Config) bool {
	cipher := c.Get(sparkCipherKey)
	return cipher == "" || strings.EqualFold(cipher, sparkCipher)
}

// parseSparkSize also reads Spark's "100mb".
func parseSparkSize(text string) (int64, error) {
	return ParseSize(strings.TrimSuffix(strings.ToLower(trim(text)), "b"))
}
