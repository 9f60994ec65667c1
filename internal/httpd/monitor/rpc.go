package monitor

import (
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

// window is the least time over which the beans' averages are taken, as in stock.
const window = 10 * time.Second

// A Port is an RPC server.
type Port struct {
	Number   int
	Name     string // as a Prometheus label
	Protocol string // as stock's bean has it
	Server   *hadooprpc.Server

	mu           sync.Mutex
	older, newer sample
}

type sample struct {
	hadooprpc.Stats
	at time.Time
}

// read returns the figures now, and at the start of the window.
func (p *Port) read() (now, before sample) {
	now = sample{p.Server.Stats(), time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.at.Sub(p.newer.at) >= window {
		p.older, p.newer = p.newer, now
	}
	return now, p.older
}

func (p *Port) bean(b *Beans) {
	number := strconv.Itoa(p.Number)
	now, before := p.read()
	calls := now.Calls - before.Calls
	mean := func(sum time.Duration) float64 { return sum.Seconds() * 1000 / float64(max(calls, 1)) }
	b.Add("RpcActivityForPort"+number, "rpc", httpd.Fields{
		"tag.port", number, "tag.serverName", p.Protocol, "ReceivedBytes", now.ReceivedBytes, "SentBytes", now.SentBytes,
		"RpcAuthenticationFailures", now.Unauthenticated, "RpcAuthenticationSuccesses", now.Logins + now.Unauthorized,
		"RpcAuthorizationFailures", now.Unauthorized, "RpcAuthorizationSuccesses", now.Logins,
		"RpcProcessingTimeNumOps", now.Calls, "RpcProcessingTimeAvgTime", mean(now.Processing - before.Processing),
		"RpcQueueTimeNumOps", now.Calls, "RpcQueueTimeAvgTime", mean(now.Queued - before.Queued),
		"TotalRequests", now.Calls, "TotalRequestsPerSecond", int64(float64(calls) / now.at.Sub(before.at).Seconds()),
		"NumOpenConnections", now.Connections, "CallQueueLength", now.Waiting,
		// No call is ever turned away for load: the connection is held back instead.
		"NumDroppedConnections", 0, "RpcClientBackoff", 0, "RpcClientBackoffDisconnected", 0,
	})
}

func (p *Port) metrics(m *Metrics) {
	s, port := p.Server.Stats(), []string{"port", p.Name}
	m.Counter("rpc_calls_total", "RPC calls answered.", port, float64(s.Calls))
	m.Counter("rpc_queue_seconds_total", "Time that calls waited before they were handled.", port, s.Queued.Seconds())
	m.Counter("rpc_processing_seconds_total", "Time that calls took to handle.", port, s.Processing.Seconds())
	m.Counter("rpc_received_bytes_total", "Size of requests.", port, float64(s.ReceivedBytes))
	m.Counter("rpc_sent_bytes_total", "Size of replies.", port, float64(s.SentBytes))
	m.Counter("rpc_refused_logins_total", "Connections refused at their login.", port, float64(s.Unauthenticated+s.Unauthorized))
	m.Gauge("rpc_connections", "Open connections.", port, float64(s.Connections))
	m.Gauge("rpc_waiting_calls", "Calls that wait to be handled.", port, float64(s.Waiting))
}
