package nm

import (
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/nm/store"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// This file turns the node's parts into the store's records, and back. A record
// shares nothing that may change with its subject.

func wrapAll[M proto.Message](messages []M) (wrapped []store.Proto[M]) {
	for _, m := range messages {
		wrapped = append(wrapped, store.Wrap(m))
	}
	return wrapped
}

func unwrapAll[M proto.Message](wrapped []store.Proto[M]) (messages []M) {
	for _, w := range wrapped {
		messages = append(messages, w.M)
	}
	return messages
}

func (k *keyring) record() *store.Node {
	k.mu.Lock()
	defer k.mu.Unlock()
	return &store.Node{ID: k.node.String(), ContainerKeys: k.container.record(), NMKeys: k.nm.record()}
}

func (p *keyPair) record() store.KeyPair {
	return store.KeyPair{Current: store.Wrap(p.current.Proto()), Previous: store.Wrap(p.previous.Proto())}
}

func (k *keyring) restore(r *store.Node) {
	k.install(r.ContainerKeys.Previous.M, r.NMKeys.Previous.M)
	k.install(r.ContainerKeys.Current.M, r.NMKeys.Current.M)
}

func (k *keyring) recordApp(app ids.App) map[int32]store.Proto[*pb.MasterKey] {
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := map[int32]store.Proto[*pb.MasterKey]{}
	for attempt, key := range k.attempts {
		if attempt.App == app {
			keys[attempt.Number] = store.Wrap(key.Proto())
		}
	}
	return keys
}

func killRecord(life context.Context) *store.Kill {
	k, ok := errors.AsType[kill](context.Cause(life))
	if !ok {
		return nil
	}
	return &store.Kill{Status: k.status, Reason: k.reason, Headline: k.headline}
}

func restoreKill(r *store.Kill, stop context.CancelCauseFunc) {
	if r != nil {
		stop(kill{r.Status, r.Reason, r.Headline})
	}
}

// record is called with node.mu held.
func (app *application) record(keys *keyring) *store.App {
	r := &store.App{
		User: app.user, ACLs: wrapAll(app.aclList), Credentials: app.credentials.Bytes(), LogWishes: store.Wrap(app.logWishes),
		ServiceData: maps.Clone(app.serviceData), NMKeys: keys.recordApp(app.id),
	}
	if len(app.system.Tokens) > 0 {
		r.SystemCredentials = app.system.Bytes()
	}
	if !app.interrupted { // else it may come back to the node
		r.Kill, r.Ended = killRecord(app.life), app.ended
	}
	return r
}

func (n *node) restoreApp(id ids.App, r *store.App) error {
	credentials, err := tokens.ParseCredentials(r.Credentials)
	if err != nil {
		return err
	}
	system, err := tokens.ParseCredentials(r.SystemCredentials)
	if err != nil {
		return err
	}
	app := n.startApp(id, r.User, credentials, unwrapAll(r.ACLs), r.LogWishes.M)
	maps.Copy(app.serviceData, r.ServiceData)
	app.ended, app.system = r.Ended, system
	restoreKill(r.Kill, app.stop)
	for number, key := range r.NMKeys {
		n.keys.attempts[id.Attempt(number)] = tokens.KeyFromProto(key.M)
	}
	return nil
}

func (v *version) record() *store.Version {
	if v == nil {
		return nil
	}
	return &store.Version{Context: store.Wrap(v.context), Links: maps.Clone(v.links), Counters: v.counters}
}

func restoreVersion(r *store.Version) *version {
	if r == nil {
		return nil
	}
	v := newVersion(r.Context.M, r.Links)
	v.counters = r.Counters
	return v
}

func (c *container) recordLocked() *store.Container {
	return &store.Container{Grant: store.Wrap(c.grant), Request: c.request, Headline: c.diagnostics.headline, Diagnostics: c.diagnostics.entries}
}

func (c *container) finalRecord(status int32) *store.Container {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.recordLocked()
	r.ExitStatus = &status
	return r
}

func (c *container) record(boot string) *store.Container {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.recordLocked()
	if r.Boot = boot; c.past != nil {
		r.Boot = c.past.boot
	}
	r.Credentials, r.Kill = c.credentials.Bytes(), killRecord(c.life)
	r.LocalRoot, r.LogRoot, r.Launched = c.place.localRoot, c.place.logRoot, c.launched
	r.Current, r.Previous = c.current.record(), c.previous.record()
	if c.pending != nil {
		r.Change = &store.Change{Next: c.pending.next.record(), Fallback: c.pending.fallback.record()}
	}
	r.Retries, r.RecentRetries = c.retries.used, slices.Clone(c.retries.recent)
	r.Localizations, r.Wanted = wrapAll(slices.Collect(maps.Values(c.resources))), wrapAll(slices.Collect(maps.Values(c.wanted)))
	return r
}

// restoreContainer returns a container whose goroutine has yet to be started, unless it has ended.
func restoreContainer(n *node, app *application, r *store.Container) (*container, error) {
	credentials, err := tokens.ParseCredentials(r.Credentials)
	switch {
	case err != nil:
		return nil, err
	case app == nil:
		return nil, errors.New("its application has no record")
	case r.Grant.M == nil, r.ExitStatus == nil && r.Current == nil, r.Change != nil && r.Change.Next == nil:
		return nil, errors.New("its record is incomplete")
	}
	c := newContainer(n, app, start{grant: r.Grant.M, credentials: credentials, digest: r.Request})
	c.promised, c.past = nil, &past{boot: r.Boot}
	c.diagnostics.headline, c.diagnostics.entries = r.Headline, r.Diagnostics
	if r.ExitStatus != nil {
		c.state, c.exitStatus, c.final = done, *r.ExitStatus, true
		close(c.ended)
		c.stop(context.Canceled)
		return c, nil
	}
	c.place, c.launched = place{r.LocalRoot, r.LogRoot}, r.Launched
	c.current, c.previous = restoreVersion(r.Current), restoreVersion(r.Previous)
	c.retries = retries{c.current.context.GetContainerRetryContext(), r.Retries, r.RecentRetries}
	for _, status := range unwrapAll(r.Localizations) {
		c.resources[status.GetResourceKey()] = status
	}
	for _, entry := range unwrapAll(r.Wanted) {
		c.wanted[entry.GetKey()] = entry
	}
	if r.Launched {
		c.state = running
	}
	if r.Change != nil {
		c.pending = &change{restoreVersion(r.Change.Next), restoreVersion(r.Change.Fallback)}
		c.state, c.changing = reinitializing, true
	}
	restoreKill(r.Kill, c.stop)
	return c, nil
}
