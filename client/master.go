package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// MasterOptions describes an application master.
type MasterOptions struct {
	Scheduler Endpoint  // the ResourceManager's scheduler port
	Token     *pb.Token // from [ContainerMasterToken], or an unmanaged application's report
	NodeRetry Retry     // for calls to NodeManagers
	// RPC holds the settings of all connections, such as their protection.
	RPC hadooprpc.ClientOptions
	Log *slog.Logger // may be nil

	// Where clients find the master. All may be left empty.
	Host        string
	Port        int32
	TrackingURL string
}

// Master is an application master's session with the ResourceManager. Ask,
// Release and Blacklist only note a wish; the next Allocate sends it. All
// methods are safe for concurrent use.
type Master struct {
	// Nodes starts and stops this master's containers.
	Nodes *Nodes

	link *Link
	opts MasterOptions

	mu     sync.Mutex // guards wishes, and is never held during a call
	wishes wishes

	turn       sync.Mutex // one call at a time, as the protocol demands; guards the rest
	token      *pb.Token
	responseID int32
	unanswered *pb.AllocateRequest
}

// ContainerMasterToken returns the token that YARN gave to the master that runs
// as this process.
func ContainerMasterToken() (*pb.Token, error) {
	_, token, err := ContainerCredentials()
	return token, err
}

// ContainerCredentials returns all of that master's tokens, and among them its own.
func ContainerCredentials() (all tokens.Credentials, own *pb.Token, err error) {
	path := os.Getenv("HADOOP_TOKEN_FILE_LOCATION")
	if path == "" {
		return all, nil, errors.New("not in a container: HADOOP_TOKEN_FILE_LOCATION is not set")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return all, nil, err
	}
	if all, err = tokens.ParseCredentials(data); err != nil {
		return all, nil, fmt.Errorf("%s: %w", path, err)
	}
	if own = all.Select(tokens.KindAMRM, ""); own == nil {
		return all, nil, fmt.Errorf("%s holds no master's token", path)
	}
	return all, own, nil
}

// NewMaster returns a session that has yet to [Master.Register].
func NewMaster(opts MasterOptions) *Master {
	return &Master{
		Nodes:  NewNodes(opts.NodeRetry, opts.RPC, opts.Log),
		link:   NewLink(opts.Scheduler, withToken(opts.RPC, opts.Token), opts.Log),
		opts:   opts,
		token:  opts.Token,
		wishes: newWishes(),
	}
}

func withToken(opts hadooprpc.ClientOptions, t *pb.Token) hadooprpc.ClientOptions {
	opts.Token = &hadooprpc.Token{Identifier: t.GetIdentifier(), Password: t.GetPassword()}
	return opts
}

// Close ends the session's connections. It leaves the application as it is.
func (m *Master) Close() error { return errors.Join(m.link.Close(), m.Nodes.Close()) }

// Register announces the master, which makes its application RUNNING.
func (m *Master) Register(ctx context.Context) (*pb.RegisterApplicationMasterResponse, error) {
	m.turn.Lock()
	defer m.turn.Unlock()
	return m.register(ctx, false)
}

func (m *Master) register(ctx context.Context, again bool) (*pb.RegisterApplicationMasterResponse, error) {
	resp, err := protocols.RegisterApplicationMaster.Call(ctx, m.link, &pb.RegisterApplicationMasterRequest{
		Host: &m.opts.Host, RpcPort: &m.opts.Port, TrackingUrl: &m.opts.TrackingURL,
	})
	if again && yarnerr.InvalidMasterRequest.Matches(err) && strings.Contains(err.Error(), "already registered") {
		err = nil // the call was sent twice, as its first reply was lost
	}
	if err != nil {
		return nil, fmt.Errorf("register the master: %w", err)
	}
	m.responseID, m.unanswered = 0, nil
	m.Nodes.AddTokens(resp.GetNmTokensFromPreviousAttempts())
	m.edit((*wishes).restate)
	return resp, nil
}

func (m *Master) edit(change func(*wishes)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.wishes)
}

// Ask sets how many more containers are wanted under the ask's priority and ID.
// A count of zero withdraws the ask.
func (m *Master) Ask(a Ask) { m.edit(func(w *wishes) { w.ask(a) }) }

// Release gives a container back, stopping it if it runs.
func (m *Master) Release(id ids.Container) { m.edit(func(w *wishes) { w.release(id) }) }

// Blacklist refuses further containers on a host or rack, or lifts that refusal.
func (m *Master) Blacklist(place string, refuse bool) {
	m.edit(func(w *wishes) { w.ban(place, refuse) })
}

// Allocate sends the new wishes, reports progress from 0 to 1, and returns the
// news. It is also the master's heartbeat. It takes in new tokens, and
// registers again with a ResourceManager that has restarted. A container that
// is no longer wanted is released, and left out of the reply.
//
// After a restart the end of a container may be reported a second time.
func (m *Master) Allocate(ctx context.Context, progress float32) (*pb.AllocateResponse, error) {
	m.turn.Lock()
	defer m.turn.Unlock()
	for {
		// A call that failed may have been served all the same. The ResourceManager would
		// then replay its reply and ignore any new wishes, so those wait for the next call.
		if m.unanswered == nil {
			m.edit(func(w *wishes) { m.unanswered = w.take() })
			m.unanswered.ResponseId = new(m.responseID)
		}
		m.unanswered.Progress = &progress
		resp, err := protocols.Allocate.Call(ctx, m.link, m.unanswered)
		switch {
		case err == nil:
			m.absorb(resp)
			return resp, nil
		case yarnerr.MasterNotRegistered.Matches(err):
			if _, err := m.register(ctx, true); err != nil {
				return nil, err
			}
		case RefusedWishes(err):
			m.dropRefused()
			return nil, err
		default:
			return nil, err
		}
	}
}

// RefusedWishes reports whether [Master.Allocate] failed for a fault in its wishes, which are then forgotten.
func RefusedWishes(err error) bool {
	return slices.Contains([]yarnerr.Kind{
		yarnerr.InvalidResourceRequest, yarnerr.InvalidLabelRequest, yarnerr.InvalidBlacklistRequest, yarnerr.InvalidContainerRelease,
	}, yarnerr.KindOf(err))
}

// dropRefused forgets all wishes of a call that was refused for one of them,
// since sending them again could only fail again.
func (m *Master) dropRefused() {
	m.edit(func(w *wishes) { w.forget(m.unanswered) })
	m.unanswered = nil
}

func (m *Master) absorb(resp *pb.AllocateResponse) {
	m.responseID, m.unanswered = resp.GetResponseId(), nil
	m.Nodes.AddTokens(resp.GetNmTokens())
	if next := resp.GetAmRmToken(); next != nil && !bytes.Equal(next.GetIdentifier(), m.token.GetIdentifier()) {
		m.token = next
		m.link.SetOptions(withToken(m.opts.RPC, next))
	}
	m.edit(func(w *wishes) {
		resp.AllocatedContainers = slices.DeleteFunc(resp.AllocatedContainers, func(c *pb.Container) bool {
			if w.granted(c) {
				return false
			}
			w.release(ids.ContainerFromProto(c.GetId()))
			return true
		})
		for _, status := range resp.GetCompletedContainerStatuses() {
			delete(w.releases, ids.ContainerFromProto(status.GetContainerId()))
		}
	})
}

// Finish ends the application with the given status, and returns once the
// ResourceManager has stored that. Containers that still run are killed.
func (m *Master) Finish(ctx context.Context, status pb.FinalApplicationStatus, diagnostics string) error {
	m.turn.Lock()
	defer m.turn.Unlock()
	req := &pb.FinishApplicationMasterRequest{FinalApplicationStatus: &status, Diagnostics: &diagnostics}
	for pace := NewPace(longestPoll); ; {
		resp, err := protocols.FinishApplicationMaster.Call(ctx, m.link, req)
		if yarnerr.MasterNotRegistered.Matches(err) {
			_, err = m.register(ctx, true)
		}
		if err != nil || resp.GetIsUnregistered() {
			return err
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
}
