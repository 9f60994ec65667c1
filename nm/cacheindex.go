package nm

import (
	"maps"
	"slices"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/nm/store"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// cacheIndex lists the resource cache's entries in the store.
type cacheIndex struct {
	store *store.Store
	boot  string
}

func (x cacheIndex) Add(e localizer.Entry) error {
	r := &store.Resource{
		Scheme: e.Source.Scheme, Authority: e.Source.Authority, Path: e.Source.Path,
		Timestamp: e.Timestamp, Type: int32(e.Type), Visibility: int32(e.Visibility), Pattern: e.Pattern,
		User: e.User, LocalDir: e.LocalDir, Size: e.Size, Boot: x.boot,
	}
	if e.App != (ids.App{}) {
		r.App = e.App.String()
	}
	return x.store.Write(store.SetResource(e.ID, r))
}

func (x cacheIndex) Remove(entries ...localizer.Entry) {
	edits := make([]store.Edit, len(entries))
	for i, e := range entries {
		edits[i] = store.SetResource(e.ID, nil)
	}
	_ = x.store.Note(edits...) // which logs a failure, and mends it
}

// inheritCache takes over the entries that can be trusted. Fetched files are
// not flushed, so after a restart of the machine none can.
func (n *node) inheritCache(records map[string]*store.Resource) *localizer.Inherited {
	x := cacheIndex{n.recorder.store, n.recorder.boot}
	var good, stale []localizer.Entry
	for _, id := range slices.Sorted(maps.Keys(records)) { // ids grow with time
		r := records[id]
		app, _ := ids.ParseApp(r.App) // the zero value for none
		e := localizer.Entry{User: r.User, App: app, LocalDir: r.LocalDir, ID: id, Size: r.Size, Resource: localizer.Resource{
			Source:    hadoopfs.Location{Scheme: r.Scheme, Authority: r.Authority, Path: r.Path},
			Timestamp: r.Timestamp, Type: pb.LocalResourceType(r.Type), Visibility: pb.LocalResourceVisibility(r.Visibility), Pattern: r.Pattern,
		}}
		if r.Boot == x.boot && (r.App == "" || n.apps[app] != nil && !n.apps[app].ended) {
			good = append(good, e)
		} else {
			stale = append(stale, e)
		}
	}
	x.Remove(stale...)
	return n.cache.Inherit(x, good)
}
