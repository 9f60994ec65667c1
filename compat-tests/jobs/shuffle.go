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

// MapOutput is one map's output on a node, held there by an application that only sleeps.
type MapOutput struct {
	Node   *harness.Node
	Secret string
	url    string
}

// ServeMapOutput makes a node serve data as the only partition of a map, until t ends.
func ServeMapOutput(t harness.T, c *harness.Cluster, data []byte) *MapOutput {
	t.Helper()
	m := &MapOutput{Secret: "the job's secret"}
	token := tokens.AppendToken(nil, &pb.Token{Password: []byte(m.Secret)})
	app := c.Submit(t, &pb.ContainerLaunchContext{
		Command:     []string{"exec sleep 600"},
		ServiceData: []*pb.StringBytesMap{{Key: new("mapreduce_shuffle"), Value: token}},
	})
	t.Cleanup(func() { c.KillApp(t, app) })
	var appDir string
	harness.Eventually(t, "the master to run", func() error {
		for _, n := range c.NMs {
			dirs, _ := filepath.Glob(filepath.Join(n.LocalDir(), "usercache/*/appcache", app)) // the pattern is well formed
			if len(dirs) > 0 && len(c.Processes(app)) > 0 {
				m.Node, appDir = n, dirs[0]
				return nil
			}
		}
		return errors.New("it is on no node")
	})
	job := strings.TrimPrefix(app, "application_")
	task := "attempt_" + job + "_m_000000_0"
	var index []byte
	for _, field := range []int{0, len(data), len(data)} { // offset, raw length, stored length
		index = binary.BigEndian.AppendUint64(index, uint64(field))
	}
	index = binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
	file := harness.WriteFile(t, filepath.Join(appDir, "output", task, "file.out"), string(data))
	harness.Check(t, os.WriteFile(file+".index", index, 0o600))
	m.url = fmt.Sprintf("http://%s/mapOutput?job=job_%s&reduce=0&map=%s", m.Node.ShuffleAddress(), job, task)
	return m
}

// Request is a reducer's fetch, signed with secret.
func (m *MapOutput) Request(t harness.T, secret string) *http.Request {
	t.Helper()
	req, err := http.NewRequest(http.MethodGet, m.url, nil)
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
