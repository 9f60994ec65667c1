package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// A fault is one kind of harm. strike returns once the machine is whole again, and reports whether the harm was
// seen to land.
type fault struct {
	name   string
	strike func(b *blow) bool

	onlyRM, needsZooKeeper, needsDisk bool
}

// A blow is one fault's turn at one machine.
type blow struct {
	*load
	m      *machine
	random *rand.Rand
}

var faults = []fault{
	{name: "SIGKILL", strike: (*blow).kill},
	{name: "SIGTERM", strike: (*blow).terminate},
	{name: "SIGSTOP", strike: (*blow).freeze},
	{name: "cut connections", strike: (*blow).cut},
	{name: "crash before a store write", strike: func(b *blow) bool { return b.crashAt("store-before") }},
	{name: "crash after a store write", strike: func(b *blow) bool { return b.crashAt("store-after") }},
	{name: "full disk", strike: (*blow).fillDisk, needsDisk: true},
	{name: "power cut", strike: (*blow).cutPower, needsDisk: true},
	{name: "ZooKeeper expiry", strike: (*blow).expire, onlyRM: true, needsZooKeeper: true},
	{name: "ZooKeeper lost to both", strike: (*blow).loseZooKeeper, onlyRM: true, needsZooKeeper: true},
	{name: "cut from ZooKeeper", strike: (*blow).cutZooKeeper, onlyRM: true, needsZooKeeper: true},
	{name: "oversize record", strike: (*blow).oversize, onlyRM: true, needsZooKeeper: true},
	{name: "bad record", strike: (*blow).plantBadRecord, onlyRM: true, needsZooKeeper: true},
}

func (f fault) suits(c *cluster, role harness.Role) bool {
	switch {
	case f.needsDisk && c.nms[0].disk.absent != nil:
		return false
	case role == harness.NodeManager:
		return !f.onlyRM
	case c.store == zooKeeper:
		return !f.needsDisk // such a ResourceManager keeps nothing on its disk
	}
	return !f.needsZooKeeper
}

func (b *blow) linger(longest time.Duration) {
	pause(b.ctx.Done(), time.Duration(b.random.Int64N(int64(longest))))
}

// comeBack starts the machine's daemon again, and tempts a node to repeat a start.
func (b *blow) comeBack() bool {
	latest, known := b.starts.Load(b.m.id)
	b.linger(500 * time.Millisecond)
	if b.start(b.m); known {
		b.clients.Go(func() { b.replay(latest.(start)) })
	}
	return true
}

func (b *blow) kill() bool {
	b.m.process.Kill()
	return b.comeBack()
}

func (b *blow) terminate() bool {
	b.m.process.Signal(b.t, syscall.SIGTERM)
	return b.await(b.m.name+" to stop", b.m.process.Exited) && b.comeBack()
}

func (b *blow) freeze() bool {
	b.m.process.Signal(b.t, syscall.SIGSTOP)
	defer b.m.process.Signal(b.t, syscall.SIGCONT)
	if b.m.role == harness.ResourceManager && b.store == zooKeeper && b.random.IntN(2) == 0 {
		return b.awaitFailover()
	}
	b.linger(1500 * time.Millisecond)
	return true
}

func (b *blow) awaitFailover() bool {
	return b.await("another ResourceManager to take over from "+b.m.name, b.history.watch(func(e event) bool {
		return e.kind == answered && !strings.HasPrefix(e.subject, b.m.name)
	}))
}

func (b *blow) cutWire(w *wire) bool {
	before := w.cuts.Load()
	w.state.Store(cutting)
	defer w.state.Store(whole)
	defer b.linger(300 * time.Millisecond)
	return b.await("a connection to cut", func() bool { return w.cuts.Load() > before }, b.m)
}

func (b *blow) cut() bool { return b.cutWire(&b.m.wire) }

func (b *blow) cutZooKeeper() bool { return b.cutWire(&b.m.zkWire) }

// expire keeps the ResourceManager from ZooKeeper until its session has expired and the other has the lock.
func (b *blow) expire() bool {
	b.m.zkWire.state.Store(silent)
	defer b.m.zkWire.state.Store(whole)
	return b.awaitFailover()
}

func (b *blow) loseZooKeeper() bool {
	for _, m := range b.rms {
		m.zkWire.state.Store(silent)
		defer m.zkWire.state.Store(whole)
	}
	b.linger(2 * zkTimeout)
	return true
}

// crashAt has the daemon kill itself at one of its next writes. It misses a ResourceManager that has been deposed.
func (b *blow) crashAt(point string) bool {
	path := filepath.Join(b.m.dir, b.m.name[:2]+"-"+point)
	harness.Check(b.t, os.Rename(harness.WriteFile(b.t, path+".new", fmt.Sprint(b.random.IntN(12))), path))
	b.await(b.m.name+" to crash", func() bool {
		return b.m.process.Exited() || (b.m.role == harness.ResourceManager && b.active.Load() != b.m)
	})
	if _, err := os.Stat(path); err == nil && b.m.process.Exited() {
		b.fail(b.m.name, "ended by itself:", b.m.process.Output())
	}
	if !b.m.process.Exited() {
		b.m.process.Kill()
	}
	crashed := errors.Is(os.Remove(path), os.ErrNotExist)
	return b.comeBack() && crashed
}

// fillDisk lasts until a client has been told of it. Sometimes the daemon must also restart on the full disk.
func (b *blow) fillDisk() bool {
	stop, full := make(chan struct{}), make(chan struct{})
	var filler sync.WaitGroup
	defer filler.Wait()
	defer close(stop)
	filler.Go(func() {
		signal := sync.OnceFunc(func() { close(full) })
		defer signal()
		harness.Check(b.t, b.m.disk.fill(stop, signal))
	})
	<-full
	told := b.history.watch(func(e event) bool {
		return strings.Contains(e.detail, b.m.disk.dir) && strings.Contains(e.detail, "no space left")
	})
	if b.m.role == harness.ResourceManager {
		b.clients.Go(func() { _ = b.submitAndKill(64 << 10) }) // which records the refusal
	}
	if !b.await("a client to hear of "+b.m.name+"'s full disk", told, b.m) {
		return false
	}
	if b.m.role == harness.NodeManager && b.random.IntN(2) == 0 {
		b.kill()
	}
	b.linger(500 * time.Millisecond)
	return true
}

func (b *blow) cutPower() bool {
	b.m.process.Kill()
	b.m.disk.cutPower(b.t)
	if b.m.reboots++; b.m.role == harness.NodeManager {
		b.history.add(powerCut, b.m.id)
	}
	return b.comeBack()
}

func (b *blow) oversize() bool {
	if b.submitAndKill(2<<20) == nil {
		b.fail("a submission of 2 MiB", "was accepted")
	}
	return true
}

// plantBadRecord leaves an application in the store that cannot be decoded, and has it recovered from.
func (b *blow) plantBadRecord() bool {
	conn, _, err := zk.Connect([]string{b.zk}, time.Minute, zk.WithLogInfo(false))
	harness.Check(b.t, err)
	defer conn.Close()
	node := fmt.Sprintf("/rmstore/ZKRMStateRoot/RMAppRoot/application_1_%04d", 1+b.random.IntN(1<<30))
	_, err = conn.Create(node, []byte("\xff not a record"), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	return err == nil && b.terminate()
}

// A tally counts the faults that have landed, by name and role.
type tally struct {
	mu     sync.Mutex
	counts map[string]map[harness.Role]int
}

func (t *tally) add(name string, role harness.Role) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[name] == nil {
		t.counts[name] = map[harness.Role]int{}
	}
	t.counts[name][role]++
}

func (t *tally) String() string {
	text, total := fmt.Sprintf("%-28s %5s %5s\n", "Fault", "RM", "NM"), 0
	for _, f := range faults {
		rm, nm := t.counts[f.name][harness.ResourceManager], t.counts[f.name][harness.NodeManager]
		text, total = text+fmt.Sprintf("%-28s %5d %5d\n", f.name, rm, nm), total+rm+nm
	}
	return text + fmt.Sprint(total, " in all")
}

// torment lands that many faults on one role's machines. It deals them from shuffled decks, so that even a short
// run has every kind.
func (l *load) torment(role harness.Role, kinds []fault, count int, random *rand.Rand, landed *tally) {
	var deck []fault
	for count > 0 && l.ctx.Err() == nil {
		if len(deck) == 0 {
			deck = slices.Clone(kinds)
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if l.hit(role, deck[0], rand.New(rand.NewPCG(random.Uint64(), 0))) {
			landed.add(deck[0].name, role)
			deck, count = deck[1:], count-1
		}
	}
}

// hit strikes a node at random, or the active ResourceManager, once it is seen to be at work.
func (l *load) hit(role harness.Role, f fault, random *rand.Rand) bool {
	b := &blow{l, l.nms[random.IntN(nodes)], random}
	var atWork bool
	if role == harness.NodeManager {
		atWork = l.await("a container to run on "+b.m.name, l.history.watch(func(e event) bool { return e.kind == ran && e.detail == b.m.id }), l.nms...)
	} else {
		atWork = l.await("a grant", l.history.watch(func(e event) bool { return e.kind == granted }), l.rms...) &&
			l.await("an answer to a probe", l.history.watch(func(e event) bool { return e.kind == answered }), l.rms...)
		b.m = l.active.Load()
	}
	if !atWork {
		return false
	}
	b.linger(50 * time.Millisecond)
	l.history.add(struck, b.m.name, f.name)
	defer l.history.add(healed, b.m.name)
	return f.strike(b)
}
