package jobs

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// MapOutput is some maps' output on a node, held there by an application that only sleeps.
type MapOutput struct {
	Node   *harness.Node
	Secret string
	job    string // its id, less the prefix
}

// HoldServices starts an application that brings data for auxiliary services, and sleeps until t ends.
// It returns the application's node, its id, and its folder there.
func HoldServices(t harness.T, c *harness.Cluster, data []byte, services ...string) (node *harness.Node, app, dir string) {
	t.Helper()
	master := &pb.ContainerLaunchContext{Command: []string{"exec sleep 600"}}
	for _, name := range services {
		master.ServiceData = append(master.ServiceData, &pb.StringBytesMap{Key: &name, Value: data})
	}
	app = c.Submit(t, master)
	t.Cleanup(func() { c.KillApp(t, app) })
	harness.Eventually(t, "the master to run", func() error {
		for _, n := range c.NMs {
			dirs, _ := filepath.Glob(filepath.Join(n.LocalDir(), "usercache/*/appcache", app)) // the pattern is well formed
			if len(dirs) > 0 && len(c.Processes(app)) > 0 {
				node, dir = n, dirs[0]
				return nil
			}
		}
		return errors.New("it is on no node")
	})
	return node, app, dir
}

// ServeMapOutput makes a node serve data as every partition of so many maps, until t ends.
func ServeMapOutput(t harness.T, c *harness.Cluster, maps, partitions int, data []byte) *MapOutput {
	t.Helper()
	m := &MapOutput{Secret: "the job's secret"}
	token := tokens.AppendToken(nil, &pb.Token{Password: []byte(m.Secret)})
	node, app, appDir := HoldServices(t, c, token, "mapreduce_shuffle")
	m.Node = node
	m.job = strings.TrimPrefix(app, "application_")
	var index []byte
	for i := range partitions {
		for _, field := range []int{i * len(data), len(data), len(data)} { // offset, raw length, stored length
			index = binary.BigEndian.AppendUint64(index, uint64(field))
		}
	}
	index = binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
	content := strings.Repeat(string(data), partitions)
	for i := range maps {
		file := harness.WriteFile(t, filepath.Join(appDir, "output", m.task(i), "file.out"), content)
		harness.Check(t, os.WriteFile(file+".index", index, 0o600))
	}
	return m
}

func (m *MapOutput) task(number int) string { return fmt.Sprintf("attempt_%s_m_%06d_0", m.job, number) }

// Request is a reducer's fetch of its partition from some of the maps, signed with secret.
func (m *MapOutput) Request(t harness.T, secret string, partition int, maps ...int) *http.Request {
	t.Helper()
	var tasks []string
	for _, number := range maps {
		tasks = append(tasks, m.task(number))
	}
	url := fmt.Sprintf("http://%s/mapOutput?job=job_%s&reduce=%d&map=%s", m.Node.ShuffleAddress(), m.job, partition, strings.Join(tasks, ","))
	req, err := http.NewRequest(http.MethodGet, url, nil)
	harness.Check(t, err)
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(req.URL.Port() + req.URL.RequestURI()))
	req.Header = http.Header{
		"name":    {"mapreduce"},
		"version": {"1.0.0"},
		"UrlHash": {base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	return req
}
