package nm

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/nm/shuffle"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

func TestUnsignedDeletionIsRefusedUnderKerberos(t *testing.T) {
	for _, c := range []struct {
		authentication, allowed string
		want                    int
	}{{"simple", "false", http.StatusOK}, {"kerberos", "false", http.StatusUnauthorized}, {"kerberos", "true", http.StatusOK}} {
		cfg := conftest.New(t, map[string]string{"hadoop.security.authentication": c.authentication, conf.TezUnsignedDeletion.Name(): c.allowed})
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s, err := startHTTPShuffle(conf.Service{Class: conf.TezShuffleClass, Config: cfg}, shuffle.Options{
			Listener: l, Log: slog.New(slog.DiscardHandler), Disks: shuffle.NewDisks(shuffle.DiskOptions{Readable: func() []string { return nil }}),
		}, conf.TezShuffle, "tez")
		if err == nil {
			t.Cleanup(func() { _ = s.Close() })
			err = s.StartApp(ids.App{Cluster: 1, Number: 1}, "ann", tokens.AppendToken(nil, &pb.Token{Password: []byte("secret")}))
		}
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/mapOutput?dagAction=delete&job=job_1_0001&dag=1", l.Addr()), nil)
		request.Header = http.Header{"Name": {"mapreduce"}, "Version": {"1.0.0"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%+v: got %s", c, response.Status)
		}
	}
}
