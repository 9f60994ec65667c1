package ha

import (
	"context"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

const (
	probeTimeout = time.Second
	// probeGap lets a crowd of callers share each probe.
	probeGap = 5 * time.Millisecond
	// unknownHolder stands for the holder where there is no election, or we can't see it. No id has a comma.
	unknownHolder = ","
)

// A scout finds out which other ResourceManager is active. The lock alone
// does not tell: it outlives a crashed holder by the session's timeout.
type scout struct {
	peers map[string]*hadooprpc.Client // the others' admin ports, by their ids
	wake  chan struct{}

	mu     sync.Mutex
	holder string
	next   *sighting
}

// A sighting is the outcome of one probe.
type sighting struct {
	done   chan struct{}
	active string // an id, or ""
}

func newScout(cfg *conf.Config, options hadooprpc.ClientOptions) *scout {
	s := &scout{peers: map[string]*hadooprpc.Client{}, wake: make(chan struct{}, 1), holder: unknownHolder}
	options.ConnectTimeout, options.Timeout = probeTimeout, probeTimeout
	for i, address := range conf.RMAdminAddress.Dial(cfg) {
		if id := cfg.RMIDs()[i]; id != cfg.OwnRMID() {
			s.peers[id] = hadooprpc.NewClient(address, options)
		}
	}
	return s
}

// follow names the lock's holder, or with "" says that it has none.
func (s *scout) follow(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holder = holder
}

// findActive returns the id of another ResourceManager that has answered as
// active since the call began, or "". An earlier answer might be from before the
// very crash that has sent a caller here.
func (s *scout) findActive(ctx context.Context) string {
	s.mu.Lock()
	if s.next == nil {
		s.next = &sighting{done: make(chan struct{})}
		s.wake <- struct{}{}
	}
	seen := s.next
	s.mu.Unlock()
	select {
	case <-seen.done:
		return seen.active
	case <-ctx.Done():
		return ""
	}
}

func (s *scout) run(ctx context.Context) {
	for {
		select {
		case <-s.wake:
		case <-ctx.Done():
			for _, peer := range s.peers {
				_ = peer.Close() // it never fails
			}
			return
		}
		s.mu.Lock()
		seen, holder := s.next, s.holder
		s.next = nil
		s.mu.Unlock()
		seen.active = s.probe(ctx, holder)
		close(seen.done)
		time.Sleep(probeGap)
	}
}

func (s *scout) probe(ctx context.Context, holder string) string {
	answers, asked := make(chan string, len(s.peers)), 0
	for id, peer := range s.peers {
		if id != holder && holder != unknownHolder {
			continue
		}
		asked++
		go func() {
			status, err := protocols.GetServiceStatus.Call(ctx, peer, new(pb.GetServiceStatusRequest))
			// A holder that does not count us among its administrators is at least alive.
			if status.GetState() != pb.HAServiceState_ACTIVE && (id != holder || !yarnerr.AccessControl.Matches(err)) {
				id = ""
			}
			answers <- id
		}()
	}
	for range asked {
		if id := <-answers; id != "" {
			return id
		}
	}
	return ""
}

// hasSteppedDown reports whether a ResourceManager says that it is on standby, and not taking over.
func (s *scout) hasSteppedDown(ctx context.Context, id string) bool {
	peer := s.peers[id]
	if peer == nil {
		return false
	}
	status, _ := protocols.GetServiceStatus.Call(ctx, peer, new(pb.GetServiceStatusRequest))
	return status.GetState() == pb.HAServiceState_STANDBY && status.GetReadyToBecomeActive()
}
