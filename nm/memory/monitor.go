// Package memory measures what containers use, and picks those to kill for it.
package memory

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// floorInterval is short because a process can take memory far faster than the
// monitor's own interval allows for. A look at the floor reads a few files.
const floorInterval = 250 * time.Millisecond

// A Monitor watches containers. While there are none it does nothing.
type Monitor struct {
	log      *slog.Logger
	interval time.Duration
	node     nodeGauge
	wake     chan struct{}
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu     sync.Mutex
	ledger ledger
}

// New starts a monitor for a node that offers so many virtual cores.
func New(cfg *conf.Config, vcores int64, log *slog.Logger) *Monitor {
	m := &Monitor{
		log:      log,
		interval: conf.NodeMonitorInterval.Get(cfg),
		node:     nodeGauge{interval: conf.NodeMonitorInterval.Get(cfg)},
		wake:     make(chan struct{}, 1),
		ledger:   newLedger(cfg, vcores),
	}
	if conf.ContainerMonitorInterval.IsSet(cfg) {
		m.interval = conf.ContainerMonitorInterval.Get(cfg)
	}
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	if conf.ContainerMonitorEnabled.Get(cfg) && m.interval > 0 {
		m.running.Go(func() { m.run(ctx) })
	}
	return m
}

// Close stops the monitor. No kill function is called after it returns.
func (m *Monitor) Close() {
	m.stop()
	m.running.Wait()
}

// Watch starts to measure a container's session; called again, it changes the
// grant. The monitor calls kill at most once, from its own goroutine, and kill
// must not block.
func (m *Monitor) Watch(id ids.Container, session Session, memoryMB int64, kill func(exit int32, diagnostics string)) {
	m.mu.Lock()
	m.ledger.watch(id, session, memoryMB<<20, kill)
	m.mu.Unlock()
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Forget is for a container whose processes have ended.
func (m *Monitor) Forget(id ids.Container) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.ledger.containers, id)
}

// Peak returns the most physical memory, in MiB, that a pass has seen a watched container use.
func (m *Monitor) Peak(id ids.Container) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.ledger.containers[id]; c != nil {
		return (c.peak + 1<<20 - 1) >> 20
	}
	return 0
}

// Utilization returns what a heartbeat says of the containers' and the node's use.
func (m *Monitor) Utilization() (containers, node *pb.ResourceUtilization) {
	node = m.node.read(time.Now())
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ledger.utilization(), node
}

func (m *Monitor) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
			m.runWhileBusy(ctx)
		}
	}
}

func (m *Monitor) runWhileBusy(ctx context.Context) {
	limits, floor := time.NewTicker(m.interval), time.NewTicker(floorInterval)
	defer limits.Stop()
	defer floor.Stop()
	if !m.ledger.checkFloor {
		floor.Stop()
	}
	// Found anew for each busy spell, since a process can be moved to another cgroup.
	pools := sync.OnceValue(func() pools { return findPools("/proc") })
	for m.busy() {
		select {
		case <-ctx.Done():
			return
		case now := <-limits.C:
			if table, ok := m.scan(); ok {
				m.decide(func(l *ledger) []verdict { return l.measure(now, table) })
			}
		case now := <-floor.C:
			m.guardFloor(now, pools().read())
		}
	}
}

func (m *Monitor) busy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.ledger.containers) > 0
}

func (m *Monitor) guardFloor(now time.Time, pools []pool) {
	m.mu.Lock()
	short, due := m.ledger.shortage(now, pools)
	m.mu.Unlock()
	if !due {
		return
	}
	if table, ok := m.scan(); ok {
		m.decide(func(l *ledger) []verdict { return l.relieve(now, short, table) })
	}
}

func (m *Monitor) scan() (processTable, bool) {
	processes, err := readProcesses()
	if err != nil {
		m.log.Warn("cannot measure containers", "error", err)
	}
	return newProcessTable(processes), err == nil
}

// decide asks the ledger under the lock, and kills outside it.
func (m *Monitor) decide(judge func(*ledger) []verdict) {
	m.mu.Lock()
	verdicts := judge(&m.ledger)
	m.mu.Unlock()
	for _, v := range verdicts {
		// The dump stays out of the log: command lines may hold secrets.
		m.log.Warn("killing a container for its memory", "container", v.id, "reason", strings.TrimSpace(v.reason))
		v.kill(v.exit, v.reason+v.tree.dump(v.id))
	}
}
