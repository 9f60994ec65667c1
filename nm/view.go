package nm

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/nm/web"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// view gives the REST calls copies of the node's state.
type view struct {
	node       *node
	aggregated *logformat.Store // nil with aggregation off
}

func (v view) Info() web.Info {
	n := v.node
	health := n.health.Status()
	n.mu.Lock()
	defer n.mu.Unlock()
	return web.Info{
		ID: n.id, Version: protocols.HadoopVersion, Started: n.started, Health: health,
		Types: n.settings.types, Capacity: n.settings.types.FromProto(n.capacity),
	}
}

func (v view) Apps() []ids.App {
	v.node.mu.Lock()
	defer v.node.mu.Unlock()
	return slices.SortedFunc(maps.Keys(v.node.apps), ids.App.Compare)
}

func (v view) App(id ids.App) (web.App, bool) {
	v.node.mu.Lock()
	defer v.node.mu.Unlock()
	app := v.node.apps[id]
	if app == nil {
		return web.App{}, false
	}
	state := "RUNNING"
	switch {
	case !app.forgetAt.IsZero():
		state = "FINISHED"
	case app.life.Err() != nil:
		state = "FINISHING_CONTAINERS_WAIT"
	}
	return web.App{
		User: app.user, ACLs: app.acls, State: state, RollsLogs: app.logWishes.GetRolledLogsIncludePattern() != "",
		Uploaded: state == "FINISHED" && v.aggregated != nil && !v.node.logs.Uploading(id),
	}, true
}

func (v view) Containers() []ids.Container {
	v.node.mu.Lock()
	defer v.node.mu.Unlock()
	return slices.SortedFunc(maps.Keys(v.node.containers), ids.Container.Compare)
}

func (v view) Container(id ids.Container) (web.Container, bool) {
	c, _ := v.node.find(id)
	if c == nil {
		return web.Container{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return web.Container{User: c.app.user, State: string(c.stateLocked()), Status: c.statusLocked(), PeakMiB: c.peakMemory()}, true
}

func (v view) Aggregated() *logformat.Store { return v.aggregated }

func (v view) Rolled(ctx context.Context, id ids.Container, visit func(logformat.Log) error) error {
	v.node.mu.Lock()
	app := v.node.apps[id.App()]
	v.node.mu.Unlock()
	if v.aggregated == nil || app == nil || app.logWishes.GetRolledLogsIncludePattern() == "" {
		return nil
	}
	files, err := v.aggregated.Find(ctx, hadoopfs.Identity{User: app.user, Credentials: v.node.withSystemCredentials(app, app.credentials)}, app.id, app.user)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, f := range files {
		if err == nil && f.OfNode(v.node.id.String()) {
			err = f.Read(ctx, func(other ids.Container) bool { return other == id }, visit)
		}
	}
	if err != nil {
		v.node.log.Warn("could not read rolled logs", "container", id, "error", err)
	}
	return err
}
