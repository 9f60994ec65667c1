// Package web is what the ResourceManager's web port knows of the rest of it.
// The REST calls, the pages, the metrics and the proxy are packages below it,
// and reach the cluster only through an [RM].
package web

import (
	"context"
	"iter"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/queuestore"
)

// A list takes so many reports in one turn, and for so long, so that it never stalls scheduling.
const (
	PieceSize = 128
	pieceTime = 200 * time.Microsecond
)

// Daemon is what holds whether the ResourceManager is active or on standby.
type Daemon struct {
	Conf *conf.Config // as it was at the start
	Auth *auth.Authority
	Gate *httpd.Gate // which every request has passed

	Active    bool
	ID        int64         // when it took up this part, in Unix milliseconds, as in applications' ids
	Store     string        // stock's class for the state store
	ZooKeeper func() string // the state of the elector's connection
}

// A Call is the handler of an RPC method. Given a request's context, it checks that request's user.
type Call[Req, Resp any] func(context.Context, *Req) (*Resp, error)

// RM is an active ResourceManager.
type RM struct {
	*Daemon
	Types *resource.Types
	// Done is closed when it stops being active.
	Done <-chan struct{}

	// Read gives one turn under the cluster's lock. Copy out a bounded amount, and change nothing; see [Stream].
	Read func(func(*cluster.Cluster))
	// Caller says who a request's context belongs to. It may look up groups, so it comes before Read.
	Caller func(context.Context) cluster.Caller
	// FindApps lists the applications that pass a filter and that the caller may list, the newest first.
	FindApps func(cluster.Caller, *pb.GetApplicationsRequest) []cluster.AppSummary
	// NodeIDs lists all nodes in order.
	NodeIDs func() []ids.Node
	// NodeAttributes lists a host's attributes.
	NodeAttributes func(host string) []*pb.NodeAttribute
	// QueueSettings returns the configuration from which the queues in force were loaded.
	QueueSettings func() *conf.Config
	// QueueStore is nil unless the queues can be changed through REST.
	QueueStore QueueStore
	Tokens     Tokens

	Containers     Call[pb.GetContainersRequest, pb.GetContainersResponse]
	NewApplication Call[pb.GetNewApplicationRequest, pb.GetNewApplicationResponse]
	Submit         Call[pb.SubmitApplicationRequest, pb.SubmitApplicationResponse]
	Kill           Call[pb.KillApplicationRequest, pb.KillApplicationResponse]
	Move           Call[pb.MoveApplicationAcrossQueuesRequest, pb.MoveApplicationAcrossQueuesResponse]
	SetPriority    Call[pb.UpdateApplicationPriorityRequest, pb.UpdateApplicationPriorityResponse]
	SetTimeouts    Call[pb.UpdateApplicationTimeoutsRequest, pb.UpdateApplicationTimeoutsResponse]
	Signal         Call[pb.SignalContainerRequest, pb.SignalContainerResponse]
	NodeToLabels   Call[pb.GetNodesToLabelsRequest, pb.GetNodesToLabelsResponse]
	LabelsToNodes  Call[pb.GetLabelsToNodesRequest, pb.GetLabelsToNodesResponse]

	// These are for administrators.
	ResizeNodes   Call[pb.UpdateNodeResourceRequest, pb.UpdateNodeResourceResponse]
	AddLabels     Call[pb.AddToClusterNodeLabelsRequest, pb.AddToClusterNodeLabelsResponse]
	RemoveLabels  Call[pb.RemoveFromClusterNodeLabelsRequest, pb.RemoveFromClusterNodeLabelsResponse]
	ReplaceLabels Call[pb.ReplaceLabelsOnNodeRequest, pb.ReplaceLabelsOnNodeResponse]
}

// Tokens deals in delegation tokens, for its context's user.
type Tokens interface {
	Issue(ctx context.Context, renewer string) (_ *pb.Token, expiry time.Time, _ error)
	Renew(context.Context, *pb.Token) (expiry time.Time, _ error)
	Cancel(context.Context, *pb.Token) error
}

// A QueueStore holds the Capacity scheduler's settings. A change checks its context's user.
type QueueStore interface {
	Current() queuestore.Snapshot
	Validate(queuestore.Change) (map[string]string, error)
	Change(context.Context, queuestore.Change) error
	Format(context.Context) error
}

// Query is Read with an answer.
func Query[T any](rm *RM, read func(*cluster.Cluster) (T, error)) (answer T, err error) {
	rm.Read(func(c *cluster.Cluster) { answer, err = read(c) })
	return answer, err
}

// Stream yields what belongs to each key, passing over those for which fetch
// returns false. It fetches in pieces, and holds no lock while it yields.
func Stream[K, V any](rm *RM, keys []K, fetch func(*cluster.Cluster, K) (V, bool)) iter.Seq[V] {
	return func(yield func(V) bool) {
		values := make([]V, 0, min(len(keys), PieceSize))
		for left := keys; len(left) > 0; {
			values = values[:0]
			rm.Read(func(c *cluster.Cluster) {
				for start := time.Now(); len(left) > 0 && len(values) < PieceSize; {
					if value, ok := fetch(c, left[0]); ok {
						values = append(values, value)
					}
					if left = left[1:]; time.Since(start) > pieceTime {
						break
					}
				}
			})
			for _, value := range values {
				if !yield(value) {
					return
				}
			}
		}
	}
}

// Metrics sums up the cluster.
func (rm *RM) Metrics() (metrics cluster.Metrics) {
	rm.Read(func(c *cluster.Cluster) { metrics = c.Metrics() })
	return metrics
}
