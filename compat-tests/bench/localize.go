package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Resources of APPLICATION visibility, as jobs have them by default, are fetched anew for each sample.
var _ = addRow("localize", 80,
	row{title: "Submit, to a master that needs 200 jars from HDFS", unit: "s", samples: 3, measure: localizeTime(uploadJars)},
	row{title: "The same with a .tar.gz of 1 GB in 10,000 files", unit: "s", samples: 3, measure: localizeTime(uploadArchive)})

// localizeTime uploads once, for both sides.
func localizeTime(upload func(harness.T, *harness.Cluster) []*pb.StringLocalResourceMap) func(harness.T, *harness.Cluster) float64 {
	var resources []*pb.StringLocalResourceMap
	return func(t harness.T, c *harness.Cluster) float64 {
		if resources == nil {
			resources = upload(t, c)
		}
		return localizeOnce(t, c, resources)
	}
}

func localizeOnce(t harness.T, c *harness.Cluster, resources []*pb.StringLocalResourceMap) float64 {
	taken := secondsToMaster(t, c, resources)
	harness.Eventually(t, "the node to clear up", func() error {
		if left, _ := filepath.Glob(c.NMs[0].LocalDir() + "/usercache/*/appcache/*/filecache"); len(left) > 0 {
			return fmt.Errorf("%s remains", left[0])
		}
		return nil
	})
	return taken
}

func upload(t harness.T, c *harness.Cluster, name string, data []byte) *pb.StringLocalResourceMap {
	path := "/localize/" + name
	c.HDFS.Write(t, path, data)
	return &pb.StringLocalResourceMap{Key: &name, Value: c.HDFS.Resource(t, path, pb.LocalResourceVisibility_APPLICATION)}
}

// uploadJars takes Hadoop's own.
func uploadJars(t harness.T, c *harness.Cluster) (resources []*pb.StringLocalResourceMap) {
	jars, err := filepath.Glob(c.Hadoop.Lib() + "/*.jar")
	harness.Check(t, err)
	for i := range 200 {
		data, err := os.ReadFile(jars[i%len(jars)])
		harness.Check(t, err)
		resources = append(resources, upload(t, c, fmt.Sprint(i, ".jar"), data))
	}
	return resources
}

// uploadArchive packs slices of the JDK's class library, whose code and text compress as a Python environment's do.
func uploadArchive(t harness.T, c *harness.Cluster) []*pb.StringLocalResourceMap {
	const files, total = 10_000, 1_000_000_000
	source, err := os.ReadFile(c.Hadoop.JavaHome + "/lib/modules")
	harness.Check(t, err)
	var archive bytes.Buffer
	zw := gzip.NewWriter(&archive)
	tw := tar.NewWriter(zw)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range files {
		size := total / 5 / files // Most files are small, and a hundredth of them hold most of the bytes.
		if i%100 == 0 {
			size *= 401
		}
		harness.Check(t, tw.WriteHeader(&tar.Header{Name: fmt.Sprintf("lib/python/site-packages/p%d/m%d", i/20, i), Mode: 0o644, Size: int64(size)}))
		_, err := tw.Write(source[random.IntN(len(source)-size):][:size])
		harness.Check(t, err)
	}
	harness.Check(t, errors.Join(tw.Close(), zw.Close()))
	resource := upload(t, c, "env.tar.gz", archive.Bytes())
	resource.Value.Type = pb.LocalResourceType_ARCHIVE.Enum()
	return []*pb.StringLocalResourceMap{resource}
}
