package service

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// world plays the cluster for a roster, on a fake clock.
type world struct {
	*roster
	parts []part
	now   time.Time
	asks  map[int64]client.Ask
	live  map[int64]*process // by the container's number
	last  int64
}

type process struct {
	*pb.Container
	name     string // once started
	env      map[string]string
	stopping bool
}

func (p *process) id() ids.Container { return ids.ContainerFromProto(p.GetId()) }

func newWorld(seed uint64, parts ...part) *world {
	return &world{roster: newRoster(parts, rand.New(rand.NewPCG(seed, 0))), parts: parts, now: time.Unix(0, 0), asks: map[int64]client.Ask{}, live: map[int64]*process{}}
}

func (w *world) turn() {
	todo := w.next(w.now)
	for _, ask := range todo.asks {
		if w.asks[ask.ID] = ask; ask.Count == 0 {
			delete(w.asks, ask.ID)
		}
	}
	for _, id := range todo.releases {
		delete(w.live, id.Proto().GetId())
	}
	for _, k := range todo.stops {
		w.live[k.GetId().GetId()].stopping = true
	}
	for _, s := range todo.starts {
		p := w.live[s.container.GetId().GetId()]
		p.name, p.env = s.name, map[string]string{}
		for _, v := range s.env {
			p.env[v.GetKey()] = v.GetValue()
		}
	}
}

func (w *world) grant(request int64, host string) {
	delete(w.asks, request)
	w.last++
	k := &pb.Container{Id: &pb.ContainerId{Id: new(w.last)}, NodeId: &pb.NodeId{Host: &host}, AllocationRequestId: &request}
	w.live[w.last] = &process{Container: k}
	w.granted(k, w.now)
}

func (w *world) exit(p *process) {
	delete(w.live, p.GetId().GetId())
	w.ended(p.id(), 1, "", w.now)
}

func (w *world) processes() (all []*process) {
	for _, number := range slices.Sorted(maps.Keys(w.live)) {
		all = append(all, w.live[number])
	}
	return all
}

// answer does at random about that share of what the roster waits for.
func (w *world) answer(share float64) {
	for _, request := range slices.Sorted(maps.Keys(w.asks)) {
		if w.random.Float64() < share {
			w.grant(request, fmt.Sprint("host", w.random.IntN(2)))
		}
	}
	w.turn()
	for _, p := range w.processes() {
		switch {
		case w.random.Float64() >= share:
		case p.stopping:
			w.exit(p)
		case p.name != "":
			w.launched(p.id(), w.now)
		}
	}
}

// newMaster keeps the containers that run, as the ResourceManager does. Stops that are under way end first.
// A master that dies in the moment between two restarts of one instance is left out: the second is then lost.
func (w *world) newMaster() {
	if slices.ContainsFunc(w.status(w.now).Instances, func(i Instance) bool { return i.Outdated && i.State == Restarting }) {
		return
	}
	counts := w.counts()
	w.roster = newRoster(w.parts, w.random)
	w.scale(counts)
	clear(w.asks)
	for _, p := range w.processes() {
		if p.name == "" || p.stopping {
			delete(w.live, p.GetId().GetId())
		} else {
			w.inherit(p.Container, w.now)
		}
	}
}

func TestAnyHistorySettlesWithTrueAddresses(t *testing.T) {
	for seed := range uint64(500) {
		w := newWorld(seed,
			part{Name: "worker", Count: 3, Needs: []string{"peer", "head"}, Ports: []string{"a", "b"}},
			part{Name: "peer", Count: 2, Needs: []string{"peer"}, Ports: []string{"a"}},
			part{Name: "head", Count: 1, Needs: []string{"worker"}, Ports: []string{"a"}})
		for range 60 {
			switch all := w.processes(); w.random.IntN(8) {
			case 0:
				w.scale(map[string]int{w.parts[w.random.IntN(3)].Name: w.random.IntN(4)})
			case 1:
				w.newMaster()
			case 2, 3:
				if len(all) > 0 {
					w.exit(all[w.random.IntN(len(all))])
				}
			default:
				w.answer(0.5)
			}
			w.now = w.now.Add(time.Second)
			w.turn()
		}
		for range 10 {
			w.now = w.now.Add(longestPause)
			w.answer(1)
		}
		if err := w.audit(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func (w *world) audit() error {
	status := w.status(w.now)
	if !status.Settled() || len(w.live) != len(status.Instances) || len(w.asks) > 0 {
		return fmt.Errorf("%d containers and %d asks for %+v", len(w.live), len(w.asks), status)
	}
	byName := map[string]*process{}
	for _, p := range w.live {
		byName[p.name] = p
	}
	for name, p := range byName {
		for _, needed := range w.component(p.env["BOBBIN_COMPONENT"]).needs {
			var want []string
			for index := range needed.Count {
				other := byName[fmt.Sprint(needed.Name, "-", index)]
				want = append(want, other.GetNodeId().GetHost()+":"+other.env["BOBBIN_PORT_A"])
			}
			if got := p.env["BOBBIN_ADDRESSES_"+strings.ToUpper(needed.Name)+"_A"]; got != strings.Join(want, ",") {
				return fmt.Errorf("%s looks for %s at %q, and it is at %q", name, needed.Name, got, want)
			}
		}
	}
	return nil
}

func TestPausesGrowUntilAnInstanceIsSteady(t *testing.T) {
	w := newWorld(1, part{Name: "a", Count: 1, Ports: []string{"p"}})
	w.turn()
	w.answer(1)
	for failure, seconds := range []int{0, 1, 2, 4, 8, 16, 32, 60, 60, -1} {
		longest := time.Duration(seconds) * time.Second
		if longest < 0 {
			w.now, longest = w.now.Add(steadyTime), 0
		}
		p, failed := w.processes()[0], w.now
		w.exit(p)
		for w.turn(); len(w.asks) == 0; w.turn() {
			w.now = w.now.Add(10 * time.Millisecond)
		}
		if pause := w.now.Sub(failed); pause > longest || pause < longest/2 {
			t.Errorf("failure %d was followed by a pause of %v, want up to %v", failure+1, pause, longest)
		}
		ask, inPlace := w.asks[p.GetAllocationRequestId()]
		if inPlace = inPlace && slices.Contains(ask.Places, p.GetNodeId().GetHost()); inPlace != ((failure+1)%triesInPlace != 0) {
			t.Errorf("after failure %d, the asks are %v", failure+1, w.asks)
		}
		w.answer(1)
	}
}
