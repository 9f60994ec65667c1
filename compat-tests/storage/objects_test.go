package storage

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/hadoopfstest"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

func TestS3(t *testing.T) {
	t.Parallel()
	s := harness.StartS3(t)
	objectStore(t, s, "s3a", "s3")
	t.Run("whose credentials", func(t *testing.T) { whoseCredentials(t, s) })
}

func TestGoogleCloudStorage(t *testing.T) {
	t.Parallel()
	objectStore(t, harness.StartGCS(t).With(harness.Settings{"fs.gs.reported.permissions": "755"}), "gs", "gs")
}

func objectStore(t *testing.T, s harness.Settings, scheme, alias string) {
	root := scheme + "://" + harness.Bucket
	pool := hadoopfstest.Pool(t, s)
	files := hadoopfstest.Open(t, pool, root, hadoopfs.Identity{})
	hadoopfstest.Exercise(t, files, "/small", 1000, true)
	hadoopfstest.Exercise(t, files, "/whole-parts", 16<<20, true)
	content := hadoopfstest.Bytes(9<<20 + 1)
	hadoopfstest.Write(t, files, "/lib/file", content)

	fileSystem := harness.NoHadoop()
	if all {
		fileSystem = harness.LocalFS(t)
	}
	c := harness.Start(t, harness.Options{Nodes: 1, HDFS: fileSystem, Settings: s.With(harness.Settings{
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": root + "/logs",
	})})
	app := submitSums(t, c,
		resource(t, pool, root+"/lib/file", pb.LocalResourceVisibility_PUBLIC),
		resource(t, pool, alias+"://"+harness.Bucket+"/lib/file", pb.LocalResourceVisibility_PRIVATE))
	awaitUpload(t, c, app)
	wantSums(t, c.Bobbin(t, "logs", "-applicationId", app).Run(t), content, 2)
	if all {
		withStocksConnector(t, c, files, root, app, content)
	}
}

// withStocksConnector checks that Hadoop reads what we wrote, and states the time that we expect in a resource.
func withStocksConnector(t *testing.T, c *harness.Cluster, files hadoopfs.FileSystem, root, app string, content []byte) {
	jars, err := stock.FetchConnectors(t.Context())
	harness.Check(t, err)
	logs := c.Program(jars+"/*", "org.apache.hadoop.yarn.client.cli.LogsCLI", "-applicationId", app)
	wantSums(t, logs.Run(t), content, 2)
	info, err := files.Stat(t.Context(), "/lib/file")
	harness.Check(t, err)
	if got := c.Program(jars+"/*", stock.FsShell, "-stat", "%Y", root+"/lib/file").Run(t).Stdout; strings.TrimSpace(got) != strconv.FormatInt(info.ModTime.UnixMilli(), 10) {
		t.Errorf("stock gives the time %s, and we %d", got, info.ModTime.UnixMilli())
	}
}

func whoseCredentials(t *testing.T, s harness.Settings) {
	const bucket = "s3a://" + harness.Bucket
	own := hadoopfstest.Open(t, hadoopfstest.Pool(t, s), bucket, hadoopfs.Identity{})
	hadoopfstest.Write(t, own, "/shared/file", []byte("text"))
	hadoopfstest.Write(t, own, "/shared-not/file", []byte("text"))
	keys := func(secret string) *tokens.Credentials {
		return &tokens.Credentials{Secrets: map[string][]byte{"fs.s3a.access.key": []byte(s["fs.s3a.access.key"]), "fs.s3a.secret.key": []byte(secret)}}
	}
	for _, manyUsers := range []harness.Settings{
		{"hadoop.security.authentication": "kerberos"},
		{"yarn.nodemanager.container-executor.class": "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"},
	} {
		pool := hadoopfstest.Pool(t, s.With(manyUsers, harness.Settings{"bobbin.resources.shared-object-folders": "s3://" + harness.Bucket + "/shared"}))
		for _, try := range []struct {
			name    string
			keys    *tokens.Credentials
			allowed bool
		}{
			{"/shared/file", nil, true}, {"/shared-not/file", nil, false},
			{"/shared-not/file", keys(s["fs.s3a.secret.key"]), true}, {"/shared-not/file", keys("wrong"), false},
		} {
			_, err := hadoopfstest.Read(t, hadoopfstest.Open(t, pool, bucket+try.name, hadoopfs.Identity{Resource: true, Credentials: try.keys}), try.name)
			if refused := errors.Is(err, fs.ErrPermission) && strings.Contains(err.Error(), "shared-object-folders"); try.allowed && err != nil || !try.allowed && !refused {
				t.Errorf("under %v, %+v gives %v", manyUsers, try, err)
			}
		}
	}

	perBucket := s.With(harness.Settings{"fs.s3a.secret.key": "wrong", "fs.s3a.bucket." + harness.Bucket + ".secret.key": s["fs.s3a.secret.key"]})
	harness.Check(t, errors.Join(os.Setenv("AWS_ACCESS_KEY_ID", s["fs.s3a.access.key"]), os.Setenv("AWS_SECRET_ACCESS_KEY", s["fs.s3a.secret.key"])))
	fromEnvironment := s.With(harness.Settings{"fs.s3a.access.key": "", "fs.s3a.aws.credentials.provider": ""})
	for _, settings := range []harness.Settings{perBucket, fromEnvironment} {
		hadoopfstest.Want(t, hadoopfstest.Open(t, hadoopfstest.Pool(t, settings), bucket, hadoopfs.Identity{}), "/shared/file", []byte("text"))
	}
}
