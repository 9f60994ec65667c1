package nm

import (
	"bytes"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// System credentials are tokens that the ResourceManager gets for an application whose own are
// about to reach their last day. They serve the node's work for it, and never reach a container.

// acceptSystemCredentials takes a heartbeat's list, which is whole and comes only after a change.
// An application keeps its last ones when it leaves the list: its logs have yet to be uploaded.
func (n *node) acceptSystemCredentials(list []*pb.SystemCredentialsForApps) {
	if len(list) == 0 {
		return
	}
	sent := make(map[ids.App]tokens.Credentials, len(list))
	for _, entry := range list {
		id := ids.AppFromProto(entry.GetAppId())
		credentials, err := tokens.ParseCredentials(entry.GetCredentialsForApp())
		if err != nil {
			n.log.Warn("ignoring the ResourceManager's tokens for an application", "app", id, "error", err)
			continue
		}
		sent[id] = credentials
	}
	var changed []*application
	n.mu.Lock()
	n.system = sent
	for id, app := range n.apps {
		if credentials, ok := sent[id]; ok && !bytes.Equal(credentials.Bytes(), app.system.Bytes()) {
			app.system = credentials
			changed = append(changed, app)
		}
	}
	n.mu.Unlock()
	for _, app := range changed {
		n.recorder.saveApp(app)
	}
}

// withSystemCredentials brings a container's or an application's own tokens up to date.
func (n *node) withSystemCredentials(app *application, own tokens.Credentials) *tokens.Credentials {
	n.mu.Lock()
	defer n.mu.Unlock()
	return new(own.Updated(app.system))
}

// logCredentials returns the tokens to upload an application's logs with. A node that has restarted
// without recovery has only what the ResourceManager sends, if anything.
func (n *node) logCredentials(id ids.App) *tokens.Credentials {
	n.mu.Lock()
	defer n.mu.Unlock()
	if app := n.apps[id]; app != nil {
		return new(app.credentials.Updated(app.system))
	}
	if credentials, ok := n.system[id]; ok {
		return &credentials
	}
	return nil
}
