package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func topCommand() *Command {
	return &Command{
		Name: "top", Short: "Watch the cluster's use and its busiest applications", action: top, faultStatus: statusFault,
		options: []option{
			{name: "queues", value: "QUEUE,...", arity: list, help: "only these queues", complete: queues},
			{name: "users", value: "USER,...", arity: list, help: "only these users' applications"},
			{name: "types", value: "TYPE,...", arity: list, help: "only applications of these types"},
			{name: "delay", value: "SECONDS", help: "time between updates (default 3)"},
			{name: "cols", value: "N", help: "width of the screen"},
			{name: "rows", value: "N", help: "height of the screen"},
		},
	}
}

// top keeps a terminal up to date. Anything else gets one picture.
func top(c *call) error {
	cols, colsErr := c.args.number("cols", 0, 16)
	rows, rowsErr := c.args.number("rows", 0, 16)
	delay, delayErr := c.args.number("delay", 3, 32)
	if err := errors.Join(colsErr, rowsErr, delayErr); err != nil {
		return err
	}
	view := &topView{columns: topColumns(), sortKey: 'c', cols: int(cols), rows: int(rows)}
	if screen := openScreen(c.Stdin, c.Stdout); screen != nil && !c.json() {
		return c.watch(screen, view, time.Duration(max(delay, 1))*time.Second)
	}
	s, err := c.snapshot()
	if err != nil {
		return err
	}
	if c.json() {
		view.sort(s.apps)
		return c.printJSON(map[string]any{"nodes": plain(s.nodes), "queues": plain(s.queues), "applications": plainAll(s.apps)})
	}
	for _, line := range crop(view.lines(s), view.cols, view.rows) {
		c.println(line)
	}
	return nil
}

// snapshot is the cluster at one moment.
type snapshot struct {
	taken, started time.Time
	scope          []string
	nodes          *pb.YarnClusterMetrics
	queues         *pb.QueueStatistics // summed over the scope
	apps           []*pb.ApplicationReport
}

func (c *call) snapshot() (*snapshot, error) {
	metrics, err := protocols.GetClusterMetrics.Call(c.ctx, c.rm, &pb.GetClusterMetricsRequest{})
	if err != nil {
		return nil, err
	}
	s := &snapshot{taken: time.Now(), scope: c.args.values["queues"], nodes: metrics.GetClusterMetrics(), queues: &pb.QueueStatistics{}}
	s.apps, err = c.rm.Applications(c.ctx, &pb.GetApplicationsRequest{
		ApplicationStates: []pb.YarnApplicationState{pb.YarnApplicationState_ACCEPTED, pb.YarnApplicationState_RUNNING},
		Queues:            s.scope, Users: c.args.values["users"], ApplicationTypes: c.args.values["types"],
	})
	if err != nil {
		return nil, err
	}
	if len(s.scope) == 0 {
		s.scope = []string{"root"}
	}
	for _, name := range s.scope {
		q, err := c.rm.Queue(c.ctx, name)
		if err != nil {
			return nil, err
		}
		if q == nil {
			return nil, fmt.Errorf("there is no queue %s", name)
		}
		addCounts(s.queues.ProtoReflect(), q.GetQueueStatistics().ProtoReflect())
	}
	s.started = c.rmStart()
	return s, nil
}

func addCounts(sum, more protoreflect.Message) {
	for field, n := range more.Range {
		sum.Set(field, protoreflect.ValueOfInt64(sum.Get(field).Int()+n.Int()))
	}
}

// rmStart returns when the active ResourceManager started, or zero if none says.
// Only its web port tells.
func (c *call) rmStart() time.Time {
	ctx, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	web := auth.HTTPClient(c.cfg, c.login.Kerberos)
	defer web.CloseIdleConnections()
	for _, addr := range conf.RMWebAddress.Dial(c.cfg) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, conf.WebScheme(c.cfg)+"://"+addr+"/ws/v1/cluster/info", nil)
		if err != nil {
			continue
		}
		req.Header.Set("Accept", "application/json")
		resp, err := web.Do(req)
		if err != nil {
			continue
		}
		var doc struct {
			ClusterInfo struct {
				StartedOn int64
				HAState   string
			}
		}
		err = json.NewDecoder(resp.Body).Decode(&doc)
		resp.Body.Close()
		if err == nil && doc.ClusterInfo.HAState == "ACTIVE" {
			return time.UnixMilli(doc.ClusterInfo.StartedOn)
		}
	}
	return time.Time{}
}

func (s *snapshot) summary() []string {
	var up time.Duration
	if !s.started.IsZero() {
		up = s.taken.Sub(s.started)
	}
	days, hours, minutes := splitDuration(up)
	n, q := s.nodes, s.queues
	const amounts = "%d available, %d allocated, %d pending, %d reserved"
	return []string{
		fmt.Sprintf("YARN top - %s, up %dd, %d:%d, %d active users, queue(s): %s",
			s.taken.Format(time.TimeOnly), days, hours, minutes, q.GetNumActiveUsers(), strings.Join(s.scope, ",")),
		fmt.Sprintf("NodeManager(s): %d total, %d active, %d unhealthy, %d decommissioning, %d decommissioned, %d lost, %d rebooted, %d shutdown",
			n.GetNumNodeManagers(), n.GetNumActiveNms(), n.GetNumUnhealthyNms(), n.GetNumDecommissioningNms(),
			n.GetNumDecommissionedNms(), n.GetNumLostNms(), n.GetNumRebootedNms(), n.GetNumShutdownNms()),
		fmt.Sprintf("Queue(s) Applications: %d running, %d submitted, %d pending, %d completed, %d killed, %d failed",
			q.GetNumAppsRunning(), q.GetNumAppsSubmitted(), q.GetNumAppsPending(), q.GetNumAppsCompleted(), q.GetNumAppsKilled(), q.GetNumAppsFailed()),
		fmt.Sprintf("Queue(s) Mem(GB): "+amounts,
			q.GetAvailableMemoryMb()/1024, q.GetAllocatedMemoryMb()/1024, q.GetPendingMemoryMb()/1024, q.GetReservedMemoryMb()/1024),
		fmt.Sprintf("Queue(s) VCores: "+amounts, q.GetAvailableVCores(), q.GetAllocatedVCores(), q.GetPendingVCores(), q.GetReservedVCores()),
		fmt.Sprintf("Queue(s) Containers: %d allocated, %d pending, %d reserved", q.GetAllocatedContainers(), q.GetPendingContainers(), q.GetReservedContainers()),
		"",
	}
}

func splitDuration(d time.Duration) (days, hours, minutes int64) {
	minutes = int64(max(d, 0) / time.Minute)
	return minutes / (24 * 60), minutes / 60 % 24, minutes % 60
}
