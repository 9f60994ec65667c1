package hadoopfs

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

// A timeline server is no file system, but renews its tokens just as a KMS does.
const (
	timelineTokenKind = "TIMELINE_DELEGATION_TOKEN"
	timelineTimeout   = time.Minute
)

// timelineServer returns the server that a token's service names. Clients write an IP address there, which
// fits neither a certificate nor a principal, so the configured server is called by its configured name.
func (p *Pool) timelineServer(ctx context.Context, address string) *webService {
	configured := conf.TimelineServer(p.cfg)
	if numeric, _ := numericAddrs(ctx, configured); address == "" || slices.Contains(numeric, address) {
		address = configured
	}
	return &webService{
		pool: p, scheme: conf.WebScheme(p.cfg), prefix: "/ws/v1/timeline", timeout: timelineTimeout, tokenKind: timelineTokenKind, doAs: "doAs",
		service: service{kind: "timeline server", name: address, addrs: []string{address}, active: new(atomic.Int32)},
	}
}
