package hadoopfs

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// kms is a key management server, or several that share their keys.
type kms struct {
	webService
	uri string
}

// newKMS reads a URI such as kms://https@host1;host2:9600/kms.
func (p *Pool) newKMS(uri string, who Identity) (*kms, error) {
	uri, _, _ = strings.Cut(uri, "#")
	l := ParseLocation(uri)
	scheme, authority, _ := strings.Cut(l.Authority, "@")
	if l.Scheme != "kms" || scheme != "http" && scheme != "https" || authority == "" {
		return nil, unsupported(fmt.Sprintf("the key provider %q is not a KMS, such as kms://https@host:9600/kms", uri))
	}
	hosts, port, hasPort := strings.Cut(authority, ":")
	if !hasPort {
		port = map[string]string{"http": "80", "https": "443"}[scheme]
	}
	s := service{kind: "KMS", name: uri, active: new(atomic.Int32)}
	for host := range strings.SplitSeq(hosts, ";") {
		s.addrs = append(s.addrs, net.JoinHostPort(host, port))
	}
	s.ha = len(s.addrs) > 1
	s.active.Store(rand.Int32N(int32(len(s.addrs)))) // they share the load
	s.retry = backoff{len(s.addrs), conf.KMSFailoverBase.Get(p.cfg), conf.KMSFailoverMax.Get(p.cfg)}
	if conf.KMSFailovers.IsSet(p.cfg) {
		s.retry.retries = max(conf.KMSFailovers.Get(p.cfg), len(s.addrs)-1)
	}
	web := webService{
		pool: p, service: s, who: who, scheme: scheme, prefix: strings.TrimSuffix(l.Path, "/") + "/v1", timeout: conf.KMSTimeout.Get(p.cfg),
		tokenKind: kmsTokenKind, tokenServices: []string{uri}, tokenHeader: "X-Hadoop-Delegation-Token", doAs: "doAs",
	}
	for _, addr := range s.addrs {
		web.tokenServices = append(web.tokenServices, "kms://"+scheme+"@"+addr+l.Path)
	}
	return &kms{webService: web, uri: uri}, nil
}

// decrypt returns a file's key, which the NameNode keeps encrypted under its zone's.
func (k *kms) decrypt(ctx context.Context, e *hdfspb.FileEncryption) ([]byte, error) {
	body, err := json.Marshal(map[string]any{"name": e.GetKeyName(), "iv": e.GetIv(), "material": e.GetKey()})
	if err != nil {
		return nil, err
	}
	var reply struct{ Material string }
	req := webRequest{method: http.MethodPost, path: "/keyversion/" + e.GetKeyVersion() + "/_eek", query: url.Values{"eek_op": {"decrypt"}}, json: body}
	if err := k.call(ctx, req, &reply); err != nil {
		return nil, err
	}
	return tokens.DecodeBase64(reply.Material)
}
