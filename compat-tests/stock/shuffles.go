package stock

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The releases of Tez that the scenarios run, and of Spark's shuffle service that stock's NM loads.
const (
	TezVersion          = "0.10.5"
	SparkServiceVersion = "3.5.5"
)

// FetchTez returns a folder of Tez's jars and what they need beyond Hadoop's.
func FetchTez(ctx context.Context) (string, error) {
	jars := []string{
		"org.roaringbitmap:RoaringBitmap:1.2.1", "com.google.protobuf:protobuf-java:3.25.5",
		"org.asynchttpclient:async-http-client:2.12.4", "org.asynchttpclient:async-http-client-netty-utils:2.12.4",
		"com.typesafe.netty:netty-reactive-streams:2.0.4", "org.reactivestreams:reactive-streams:1.0.3",
	}
	for module := range strings.FieldsSeq("hadoop-shim tez-api tez-common tez-dag tez-examples tez-mapreduce tez-runtime-library tez-runtime-internals") {
		jars = append(jars, "org.apache.tez:"+module+":"+TezVersion)
	}
	return MavenAlone(ctx, "tez", jars...)
}

// FetchSparkNetwork returns a folder of the jars that hold a Spark release's shuffle client and server.
func FetchSparkNetwork(ctx context.Context, version string) (string, error) {
	if version == SparkVersion {
		spark, err := FetchSpark(ctx)
		return filepath.Join(spark.Home, "jars"), err
	}
	return Maven(ctx, "spark-network-"+version, "org.apache.spark:spark-network-shuffle_2.12:"+version)
}

// These would clash with the NM's own.
var nodeManagerJars = regexp.MustCompile(`^(log4j|slf4j|leveldbjni)`)

// FetchSparkService returns the classpath on which stock's NM finds Spark's shuffle service.
func FetchSparkService(ctx context.Context) (string, error) {
	service, err := MavenAlone(ctx, "spark-service", "org.apache.spark:spark-network-yarn_2.12:"+SparkServiceVersion)
	if err != nil {
		return "", err
	}
	network, err := FetchSparkNetwork(ctx, SparkServiceVersion)
	if err != nil {
		return "", err
	}
	jars, err := os.ReadDir(network)
	classpath := service + "/*"
	for _, jar := range jars {
		if filepath.Ext(jar.Name()) == ".jar" && !nodeManagerJars.MatchString(jar.Name()) {
			classpath += ":" + filepath.Join(network, jar.Name())
		}
	}
	return classpath, err
}
