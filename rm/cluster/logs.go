package cluster

import (
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	logsDisabled   = pb.LogAggregationStatus_LOG_DISABLED
	logsNotStarted = pb.LogAggregationStatus_LOG_NOT_START
	logsRunning    = pb.LogAggregationStatus_LOG_RUNNING
	logsTroubled   = pb.LogAggregationStatus_LOG_RUNNING_WITH_FAILURE
	logsSucceeded  = pb.LogAggregationStatus_LOG_SUCCEEDED
	logsFailed     = pb.LogAggregationStatus_LOG_FAILED
	logsTimedOut   = pb.LogAggregationStatus_LOG_TIME_OUT
)

// logProgress follows the aggregation of one application's logs.
type logProgress struct {
	nodes  map[ids.Node]pb.LogAggregationStatus // nil once all have succeeded
	counts [logsTroubled + 1]int                // of nodes, by status
}

func (p *logProgress) set(node ids.Node, status pb.LogAggregationStatus) {
	if p.nodes == nil {
		p.nodes = map[ids.Node]pb.LogAggregationStatus{}
	}
	if old, ok := p.nodes[node]; ok {
		p.counts[old]--
	}
	p.nodes[node] = status
	p.counts[status]++
}

func (c *Cluster) expectLogs(a *app, n *node) {
	if _, known := a.logs.nodes[n.address.ID]; c.cfg.LogAggregation && !known {
		a.logs.set(n.address.ID, logsNotStarted)
	}
}

func (c *Cluster) takeLogReports(n *node, reports []*pb.LogAggregationReport) {
	for _, report := range reports {
		a, status := c.apps[ids.AppFromProto(report.GetApplicationId())], report.GetLogAggregationStatus()
		if a == nil || !c.cfg.LogAggregation || status < logsNotStarted || status > logsTroubled || a.logs.settled() {
			continue
		}
		// A good round of uploads doesn't make up for a failed one.
		if status != logsRunning || a.logs.nodes[n.address.ID] != logsTroubled {
			a.logs.set(n.address.ID, status)
		}
		if a.retired && a.logs.counts[logsSucceeded] == len(a.logs.nodes) {
			a.logs.nodes = nil
		}
	}
}

func (p *logProgress) settled() bool { return p.nodes == nil && p.counts[logsSucceeded] > 0 }

func (c *Cluster) logStatus(a *app) pb.LogAggregationStatus {
	counts := a.logs.counts
	open := counts[logsNotStarted] + counts[logsRunning] + counts[logsTroubled]
	over := a.retired && (open == 0 || c.now.After(a.logsDue))
	switch {
	case !c.cfg.LogAggregation:
		return logsDisabled
	case a.logs.settled():
		return logsSucceeded
	case len(a.logs.nodes) == 0 || !over && counts[logsNotStarted] == len(a.logs.nodes):
		return logsNotStarted
	case over && counts[logsFailed] > 0:
		return logsFailed
	case over && open+counts[logsTimedOut] > 0:
		return logsTimedOut
	case over:
		return logsSucceeded
	case counts[logsTroubled] > 0:
		return logsTroubled
	}
	return logsRunning
}
