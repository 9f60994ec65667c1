package client

import (
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Ask is a wish for containers of one size. Priority and ID together name it,
// and each container granted for it carries both.
type Ask struct {
	Priority int32
	ID       int64
	Size     *pb.Resource
	Count    int32
	Places   []string // preferred hosts and their racks; a rack's name starts with a slash
	Strict   bool     // accept no other place
	Label    string   // the node label, if any
}

type askKey struct {
	priority int32
	id       int64
}

// requests spells an ask out as the protocol's counts by host, rack and "*".
func (a Ask) requests() []*pb.ResourceRequest {
	request := func(place string, relax bool) *pb.ResourceRequest {
		return &pb.ResourceRequest{
			Priority: &pb.Priority{Priority: &a.Priority}, AllocationRequestId: &a.ID, ResourceName: &place,
			Capability: a.Size, NumContainers: &a.Count, RelaxLocality: &relax,
		}
	}
	isHost := func(place string) bool { return !strings.HasPrefix(place, "/") }
	hostsOnly := a.Strict && slices.ContainsFunc(a.Places, isHost)
	var out []*pb.ResourceRequest
	for _, place := range a.Places {
		out = append(out, request(place, isHost(place) || !hostsOnly))
	}
	anywhere := request("*", !a.Strict)
	if a.Label != "" {
		anywhere.NodeLabelExpression = &a.Label
	}
	return append(out, anywhere)
}

// wishes is what a master wants of the ResourceManager. A restarted one has
// forgotten it all, so each wish is kept until it is met.
type wishes struct {
	asks      map[askKey]Ask
	releases  map[ids.Container]bool
	blacklist map[string]bool

	// What has changed since the last call.
	newAsks     []*pb.ResourceRequest
	newReleases []*pb.ContainerId
	newBans     map[string]bool // false lifts a ban
}

func newWishes() wishes {
	return wishes{asks: map[askKey]Ask{}, releases: map[ids.Container]bool{}, blacklist: map[string]bool{}, newBans: map[string]bool{}}
}

func (w *wishes) ask(a Ask) {
	key := askKey{a.Priority, a.ID}
	if old, ok := w.asks[key]; ok {
		old.Count = 0
		w.newAsks = append(w.newAsks, old.requests()...) // clears the places that the new ask leaves out
	}
	w.newAsks = append(w.newAsks, a.requests()...)
	w.asks[key] = a
	if a.Count <= 0 {
		delete(w.asks, key)
	}
}

// granted counts a container against its ask, and reports whether it is still wanted.
func (w *wishes) granted(c *pb.Container) bool {
	key := askKey{c.GetPriority().GetPriority(), c.GetAllocationRequestId()}
	a, ok := w.asks[key]
	if a.Count--; a.Count > 0 {
		w.asks[key] = a
	} else {
		delete(w.asks, key)
	}
	return ok
}

func (w *wishes) release(id ids.Container) {
	w.releases[id] = true
	w.newReleases = append(w.newReleases, id.Proto())
}

func (w *wishes) ban(host string, banned bool) {
	w.newBans[host] = banned
	if banned {
		w.blacklist[host] = true
	} else {
		delete(w.blacklist, host)
	}
}

// forget drops the wishes that a request carried.
func (w *wishes) forget(req *pb.AllocateRequest) {
	for _, r := range req.GetAsk() {
		delete(w.asks, askKey{r.GetPriority().GetPriority(), r.GetAllocationRequestId()})
	}
	for _, id := range req.GetRelease() {
		delete(w.releases, ids.ContainerFromProto(id))
	}
	for _, place := range req.GetBlacklistRequest().GetBlacklistAdditions() {
		delete(w.blacklist, place)
	}
}

// restate marks every unmet wish as new.
func (w *wishes) restate() {
	w.newAsks, w.newReleases, w.newBans = nil, nil, maps.Clone(w.blacklist)
	for _, a := range w.asks {
		w.newAsks = append(w.newAsks, a.requests()...)
	}
	for id := range w.releases {
		w.newReleases = append(w.newReleases, id.Proto())
	}
}

// take returns the changes as a request, and forgets them.
func (w *wishes) take() *pb.AllocateRequest {
	req := &pb.AllocateRequest{Ask: lastOfEach(w.newAsks), Release: w.newReleases}
	if len(w.newBans) > 0 {
		bans := &pb.ResourceBlacklistRequest{}
		for host, banned := range w.newBans {
			if banned {
				bans.BlacklistAdditions = append(bans.BlacklistAdditions, host)
			} else {
				bans.BlacklistRemovals = append(bans.BlacklistRemovals, host)
			}
		}
		req.BlacklistRequest = bans
	}
	w.newAsks, w.newReleases = nil, nil
	clear(w.newBans)
	return req
}

// lastOfEach keeps only the newest count for each ask and place.
func lastOfEach(requests []*pb.ResourceRequest) []*pb.ResourceRequest {
	type slot struct {
		askKey
		place string
	}
	var out []*pb.ResourceRequest
	index := map[slot]int{}
	for _, r := range requests {
		s := slot{askKey{r.GetPriority().GetPriority(), r.GetAllocationRequestId()}, r.GetResourceName()}
		if i, seen := index[s]; seen {
			out[i] = r
			continue
		}
		index[s] = len(out)
		out = append(out, r)
	}
	return out
}
