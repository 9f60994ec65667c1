package conf

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The classes of the auxiliary services that are built in.
const (
	MapReduceShuffleClass = "org.apache.hadoop.mapred.ShuffleHandler"
	TezShuffleClass       = "org.apache.tez.auxservices.ShuffleHandler"
	SparkShuffleClass     = "org.apache.spark.network.yarn.YarnShuffleService"
)

const (
	timelineCollectorClass = "org.apache.hadoop.yarn.server.timelineservice.collector.PerNodeTimelineCollectorsAuxService"

	sparkSite = "spark-shuffle-site.xml"
)

// A Service is an auxiliary service that a NodeManager runs.
type Service struct {
	Names  []string // Those of one class on one port are one service.
	Class  string
	Port   Key[int]
	Config *Config // with the service's own file on top, if it has one
}

// Services returns the configured auxiliary services that are built in.
// [Config.Review] has a notice for each of the others.
func (c *Config) Services() (services []Service, err error) {
	for _, name := range c.serviceNames() {
		s := Service{Names: []string{name}, Class: c.serviceClass(name), Config: c}
		var builtIn bool
		if s.Port, builtIn = servicePort(s.Class); s.Class == "" {
			return nil, NMServices.Errorf(c, "lists %s, but %s is not set", name, NMServiceClass.For(name).Name())
		} else if !builtIn {
			continue
		}
		if s.Class == SparkShuffleClass {
			if s.Config, err = c.withSparkSite(name); err != nil {
				return nil, err
			}
		}
		port := s.Port.Get(s.Config)
		switch i := slices.IndexFunc(services, func(earlier Service) bool { return port != 0 && earlier.Port.Get(earlier.Config) == port }); {
		case i < 0:
			services = append(services, s)
		case services[i].Class == s.Class && maps.Equal(services[i].Config.sparkValues(), s.Config.sparkValues()):
			services[i].Names = append(services[i].Names, name)
		default:
			return nil, s.Port.Errorf(s.Config, "services %s and %s differ, but both have port %d", services[i].Names[0], name, port)
		}
	}
	return services, nil
}

func (c *Config) serviceNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(NMServices.Get(c))))
}

func (c *Config) serviceClass(name string) string {
	key := NMServiceClass.For(name)
	if !key.IsSet(c) && name == "mapreduce_shuffle" {
		return MapReduceShuffleClass
	}
	return key.Get(c)
}

func servicePort(class string) (port Key[int], builtIn bool) {
	switch class {
	case MapReduceShuffleClass:
		return MapReduceShuffle.Port, true
	case TezShuffleClass:
		return TezShuffle.Port, true
	case SparkShuffleClass:
		return SparkShufflePort, true
	}
	return port, false
}

func (c *Config) sparkValues() map[string]string {
	values := map[string]string{}
	for _, s := range c.Prefixed("spark.") {
		values[s.Key] = trim(s.Value)
	}
	return values
}

// withSparkSite looks for Spark's own file where Java would: on the service's
// classpath, and then in the configuration folder.
func (c *Config) withSparkSite(service string) (*Config, error) {
	classpath := NMServiceClasspath.For(service)
	for _, entry := range append(filepath.SplitList(classpath.Get(c)), c.dir) {
		if entry = trim(entry); entry == "" {
			continue
		}
		if _, err := os.Lstat(filepath.Join(entry, sparkSite)); err == nil {
			return c.withFile(filepath.Join(entry, sparkSite))
		}
		jars := []string{entry}
		if strings.HasSuffix(entry, "/*") {
			jars, _ = filepath.Glob(entry + ".jar") // A bad pattern matches nothing.
		}
		if i := slices.IndexFunc(jars, holdsSparkSite); i >= 0 {
			return nil, classpath.Errorf(c, "%s is not read from within %s: unpack it into a folder, and list that first", sparkSite, jars[i])
		}
	}
	return c, nil
}

func holdsSparkSite(path string) bool {
	jar, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer jar.Close()
	_, err = fs.Stat(jar, sparkSite)
	return err == nil
}

// withFile returns a copy in which a file overrides all that is not final.
func (c *Config) withFile(path string) (*Config, error) {
	next := *c
	next.settings = maps.Clone(c.settings)
	final := map[string]bool{}
	for key, s := range c.settings {
		final[key] = s.Final
	}
	if err := next.merge(path, final); err != nil {
		return nil, err
	}
	return next.finish()
}

// ServiceNotices returns those of a NodeManager's notices that no one setting of c accounts for.
func (c *Config) ServiceNotices() []Finding {
	var r Review
	c.reviewServices(&r)
	return r.Notices
}

// reviewServices names the services that will not run, and reviews the others' own files.
func (c *Config) reviewServices(r *Review) {
	for _, name := range c.serviceNames() {
		class := c.serviceClass(name)
		s, _ := c.Lookup(NMServiceClass.For(name).Name())
		if _, builtIn := servicePort(class); class == timelineCollectorClass {
			r.Notices = append(r.Notices, Finding{s, fmt.Sprintf("auxiliary service %s is not started, as timeline service v2 is not supported; jobs run without it", name)})
		} else if !builtIn && class != "" {
			r.Notices = append(r.Notices, Finding{s, fmt.Sprintf(
				"auxiliary service %s is not started, as the Java class %s cannot run here; containers that ask for it are refused", name, class)})
		}
	}
	services, _ := c.Services() // The start fails with that error.
	for _, service := range services {
		own := slices.DeleteFunc(service.Config.Prefixed(""), func(s Setting) bool { return s.Source == c.settings[s.Key].Source })
		service.Config.review(r, own, NodeManager)
	}
}

// serving limits a rule to nodes that run a service of that class.
func (r rule) serving(class string) rule {
	also := r.when
	return r.onlyIf(func(c *Config, s Setting) bool {
		runs := slices.ContainsFunc(c.serviceNames(), func(name string) bool { return c.serviceClass(name) == class })
		return runs && (also == nil || also(c, s))
	})
}

var serviceRules = []rule{
	refuse(NodeManager, `spark.ssl.rpc.enabled`, "Spark's shuffle service has SASL and AES, but not TLS").onlyIf(is("true")).serving(SparkShuffleClass),
	refuse(NodeManager, sparkCipherKey, "Spark's shuffle service has only "+sparkCipher).onlyIf(func(c *Config, _ Setting) bool {
		return SparkAES.Get(c) && !SparkCipherIsKnown(c)
	}).serving(SparkShuffleClass),

	{verdict: jvmOnly, keys: keys(`tez.shuffle.max.threads tez.shuffle.*buffer.size tez.shuffle.transferTo.allowed tez.shuffle.listen.queue.size
		tez.shuffle.max.session-open-files tez.shuffle.mapoutput-info.* spark.shuffle.io.* spark.shuffle.server.* spark.shuffle.service.db.*
		spark.shuffle.maxChunksBeingTransferred spark.yarn.shuffle.service.logs.namespace spark.network.io.*`)},

	tell(NodeManager, `NM.aux-services.*.remote-classpath`, "a built-in service needs no jars, and no "+sparkSite+" is read from there"),
	tell(NodeManager, `spark.shuffle.push.server.mergedShuffleFileManagerImpl`, "pushed blocks are declined, and Spark goes on without merging").
		onlyIf(func(_ *Config, s Setting) bool { return !strings.Contains(s.Value, "NoOp") }).serving(SparkShuffleClass),
	tell(NodeManager, `spark.yarn.shuffle.stopOnFailure`, "a service that cannot start always stops the NodeManager").onlyIf(is("false")).serving(SparkShuffleClass),
	tell(NodeManager, `tez.shuffle.*`, unsupported).serving(TezShuffleClass),
}
