package conf_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
)

const services = "yarn.nodemanager.aux-services"

func describeServices(t *testing.T, cfg *conf.Config) string {
	t.Helper()
	all, err := cfg.Services()
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, s := range all {
		lines = append(lines, fmt.Sprint(s.Names, s.Port.Get(s.Config), conf.SparkAuthenticate.Get(s.Config)))
	}
	return strings.Join(lines, "; ")
}

func TestServicesAreMatchedByClass(t *testing.T) {
	cfg := load(t, conf.NodeManager, map[string]string{"yarn-site.xml": site(
		services, "mapreduce_shuffle,spark2_shuffle,spark_shuffle,tez,timeline_collector,ours,",
		services+".spark_shuffle.class", conf.SparkShuffleClass,
		services+".spark2_shuffle.class", conf.SparkShuffleClass,
		services+".spark2_shuffle.classpath", "/usr/hdp/${hdp.version}/spark2/aux/*",
		services+".tez.class", conf.TezShuffleClass,
		services+".timeline_collector.class", "org.apache.hadoop.yarn.server.timelineservice.collector.PerNodeTimelineCollectorsAuxService",
		services+".ours.class", "com.example.Service",
	)})
	if got, want := describeServices(t, cfg), "[mapreduce_shuffle] 13562 false; [spark2_shuffle spark_shuffle] 7337 false; [tez] 13563 false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	notices := cfg.Review(conf.NodeManager).Notices
	if len(notices) != 2 || !strings.Contains(notices[0].Reason, "com.example.Service") || !strings.Contains(notices[1].Reason, "jobs run without it") {
		t.Errorf("the notices are %+v", notices)
	}
}

func TestEachSparkServiceReadsItsOwnFile(t *testing.T) {
	own := t.TempDir()
	write := func(pairs ...string) {
		if err := os.WriteFile(filepath.Join(own, "spark-shuffle-site.xml"), []byte(site(pairs...)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg := load(t, conf.NodeManager, map[string]string{
		"yarn-site.xml": site(services, "old,new", "spark.authenticate", "true",
			services+".old.class", conf.SparkShuffleClass, services+".new.class", conf.SparkShuffleClass, services+".new.classpath", "/absent/*:"+own),
		"spark-shuffle-site.xml": site("spark.shuffle.service.port", "7001"),
	})
	write("spark.shuffle.service.port", "7447", "spark.authenticate", "false")
	if got, want := describeServices(t, cfg), "[new] 7447 false; [old] 7001 true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	write("spark.shuffle.service.port", "7001", "spark.authenticate", "false")
	_, err := cfg.Services()
	wantError(t, err, "new and old differ, but both have port 7001")
	write("spark.shuffle.service.port", "many")
	_, err = cfg.Services()
	wantError(t, err, "spark-shuffle-site.xml:2: spark.shuffle.service.port")

	write("spark.ssl.rpc.enabled", "true", "spark.network.crypto.enabled", "true", "spark.network.crypto.cipher", "AES/GCM/NoPadding")
	if refusals := cfg.Review(conf.NodeManager).Refusals; len(refusals) != 2 {
		t.Errorf("want TLS and GCM refused, got %+v", refusals)
	}
}

func TestSparksFileInsideAJarIsNotPassedOver(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "shuffle.jar"))
	if err != nil {
		t.Fatal(err)
	}
	jar := zip.NewWriter(file)
	_, err = jar.Create("spark-shuffle-site.xml")
	if err := errors.Join(err, jar.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
	_, err = load(t, conf.NodeManager, map[string]string{
		"yarn-site.xml": site(services, "s", services+".s.class", conf.SparkShuffleClass, services+".s.classpath", dir+"/*"),
	}).Services()
	wantError(t, err, "shuffle.jar: unpack it")
}
