package hadoopfs

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/datanode"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

var clientProtocol = hadooprpc.Protocol{Name: "org.apache.hadoop.hdfs.protocol.ClientProtocol", Version: 1}

// serverFactsAge bounds how long a session trusts what the NameNode told it. The key in there lasts for hours.
const serverFactsAge = 10 * time.Minute

// sessionKey is all that tells one session from another.
type sessionKey struct {
	service, user string
	token         string // identifier and password
	ownLogin      bool
}

// session is one user's connections to a name service, shared by that user's calls.
type session struct {
	clients []*hadooprpc.Client // for each NameNode

	// Guarded by sessions.mu.
	users  int
	expiry *time.Timer
	facts  *serverFacts
}

// serverFacts is what a NameNode says of its cluster.
type serverFacts struct {
	keyProvider string
	transferKey *hdfspb.TransferKey // set if DataNodes speak only under it
	learnt      time.Time
}

// sessions keeps each session for a while after its last call.
type sessions struct {
	mu     sync.Mutex
	open   map[sessionKey]*session
	closed bool
}

// join holds a session until leave is called.
func (ss *sessions) join(key sessionKey, addrs []string, options hadooprpc.ClientOptions, idle time.Duration) (s *session, leave func()) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s = ss.open[key]; s == nil {
		s = new(session)
		for _, addr := range addrs {
			s.clients = append(s.clients, hadooprpc.NewClient(addr, options))
		}
		s.expiry = time.AfterFunc(idle, func() {
			ss.mu.Lock()
			defer ss.mu.Unlock()
			ss.dropIfIdle(key)
		})
		if ss.open == nil {
			ss.open = map[sessionKey]*session{}
		}
		ss.open[key] = s
	}
	s.users++
	return s, func() {
		ss.mu.Lock()
		defer ss.mu.Unlock()
		s.users--
		if s.expiry.Reset(idle); ss.closed {
			ss.dropIfIdle(key)
		}
	}
}

func (ss *sessions) dropIfIdle(key sessionKey) {
	if s := ss.open[key]; s != nil && s.users == 0 {
		delete(ss.open, key)
		s.expiry.Stop()
		for _, c := range s.clients {
			_ = c.Close()
		}
	}
}

func (ss *sessions) close() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.closed = true
	for key := range ss.open {
		ss.dropIfIdle(key)
	}
}

func (h *hdfsFS) session(ctx context.Context) (*session, func(), error) {
	token := h.token(ctx)
	options, err := h.pool.rpcLogin(h.who, token, h.root)
	if err != nil {
		return nil, nil, err
	}
	key := sessionKey{h.service.name, h.who.User, string(token.GetIdentifier()) + string(token.GetPassword()), h.who.Credentials == nil}
	s, leave := h.pool.sessions.join(key, h.service.addrs, options, conf.IPCMaxIdleTime.Get(h.pool.cfg))
	return s, leave, nil
}

// token picks the user's delegation token for the name service, or nil.
func (h *hdfsFS) token(ctx context.Context) *pb.Token {
	if h.picked.Load() == nil { // picking may take a DNS query
		h.picked.Store(h.who.selectToken(ctx, hdfsTokenKind, []string{"ha-hdfs:" + h.service.name}, h.service.addrs))
	}
	return h.picked.Load()
}

// call asks whichever NameNode is active. A call that is sent again keeps its ids,
// so the NameNodes' retry cache applies a change only once.
func (h *hdfsFS) call(ctx context.Context, method string, req, resp proto.Message) error {
	call, err := hadooprpc.NewRepeatable(clientProtocol, method, req)
	if err != nil {
		return err
	}
	s, leave, err := h.session(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return h.service.try(ctx, func(i int) error { return s.clients[i].Send(ctx, call, resp) })
}

// facts asks the NameNode about its cluster, unless the session knows and need not doubt.
func (h *hdfsFS) facts(ctx context.Context, doubt bool) (*serverFacts, error) {
	s, leave, err := h.session(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	mu := &h.pool.sessions.mu
	mu.Lock()
	facts := s.facts
	mu.Unlock()
	if facts != nil && !doubt && time.Since(facts.learnt) < serverFactsAge {
		return facts, nil
	}
	var defaults hdfspb.ServerDefaultsResponse
	var key hdfspb.TransferKeyResponse
	if err = h.call(ctx, "getServerDefaults", new(hdfspb.Empty), &defaults); err == nil && defaults.GetDefaults().GetEncryptDataTransfer() {
		err = h.call(ctx, "getDataEncryptionKey", new(hdfspb.Empty), &key)
	}
	if err != nil {
		return nil, err
	}
	mu.Lock()
	defer mu.Unlock()
	s.facts = &serverFacts{keyProvider: defaults.GetDefaults().GetKeyProvider(), transferKey: key.GetKey(), learnt: time.Now()}
	return s.facts, nil
}

// datanodes says how to reach the DataNodes. After a failure, which a stale key may have caused, it asks anew.
func (h *hdfsFS) datanodes(ctx context.Context, name string, failed bool) (datanode.Client, error) {
	facts, err := h.facts(ctx, failed)
	if err != nil {
		return datanode.Client{}, err
	}
	cfg := h.pool.cfg
	c := datanode.Client{Name: name, UseHostname: conf.HDFSUseHostname.Get(cfg), Timeout: conf.HDFSSocketTimeout.Get(cfg), Key: facts.transferKey}
	if h.pool.Secure() {
		c.Protection, err = hadooprpc.ParseProtection(conf.HDFSTransferProtection.Get(cfg))
	}
	return c, err
}
