package nm

import (
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// A keyring checks tokens against the keys that the ResourceManager hands out.
type keyring struct {
	node ids.Node
	// registered is set if the keys came from the store, where a power cut or a
	// full disk may have left old ones. It is closed when the current ones are in.
	registered <-chan struct{}

	mu        sync.Mutex
	container keyPair
	nm        keyPair
	// A master gets no new NM token for a node unless it is granted another
	// container there, so the key it last started one with outlives any roll.
	attempts map[ids.Attempt]*tokens.Key
}

type keyPair struct{ current, previous *tokens.Key }

func (p *keyPair) install(next *pb.MasterKey) (changed bool) {
	if changed = next != nil && (p.current == nil || p.current.ID != next.GetKeyId()); changed {
		p.previous, p.current = p.current, tokens.KeyFromProto(next)
	}
	return changed
}

func newKeyring(node ids.Node) *keyring {
	return &keyring{node: node, attempts: map[ids.Attempt]*tokens.Key{}}
}

// install takes the keys of a reply; nil leaves a key as it is.
func (k *keyring) install(container, nm *pb.MasterKey) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed = k.container.install(container)
	return k.nm.install(nm) || changed
}

func (k *keyring) current() (container, nm *pb.MasterKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.container.current.Proto(), k.nm.current.Proto()
}

// keyPatience is less than a ResourceManager waits for a login.
const keyPatience = 3 * time.Second

// login returns whose NM token has this identifier, and the token's password.
func (k *keyring) login(identifier []byte) (*pb.NMTokenIdentifier, []byte, error) {
	id := new(pb.NMTokenIdentifier)
	if err := proto.Unmarshal(identifier, id); err != nil {
		return nil, nil, yarnerr.InvalidToken.Errorf("Invalid NMToken: %w", err)
	}
	attempt := ids.AttemptFromProto(id.GetAppAttemptId())
	if node := ids.NodeFromProto(id.GetNodeId()); node != k.node {
		return nil, nil, yarnerr.InvalidToken.Errorf(
			"Given NMToken for application : %s is not valid for current node manager.expected : %s found : %s", attempt, k.node, node)
	}
	find := func() *tokens.Key {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.nmKey(id)
	}
	key := find()
	if key == nil && k.registered != nil {
		select {
		case <-k.registered:
			key = find()
		case <-time.After(keyPatience):
			return nil, nil, yarnerr.Remote(yarnerr.Retriable.Errorf("The NodeManager has restarted, and has yet to get its keys from the ResourceManager"))
		}
	}
	if key == nil {
		return nil, nil, yarnerr.InvalidToken.Errorf("Given NMToken for application : %s seems to have been generated illegally.", attempt)
	}
	return id, key.Password(identifier), nil
}

// nmKey returns the key that signed an NM token, if we hold it. The caller holds k.mu.
func (k *keyring) nmKey(id *pb.NMTokenIdentifier) *tokens.Key {
	return tokens.Find(id.GetKeyId(), k.nm.current, k.nm.previous, k.attempts[ids.AttemptFromProto(id.GetAppAttemptId())])
}

// stillValid refuses a caller whose connection has outlived its token's key.
func (k *keyring) stillValid(caller *pb.NMTokenIdentifier) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.nmKey(caller) == nil {
		return yarnerr.InvalidToken.Errorf("Older NMToken should not be used while starting the container.")
	}
	return nil
}

// keep holds the key of a caller's token until its application ends.
func (k *keyring) keep(caller *pb.NMTokenIdentifier) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.attempts[ids.AttemptFromProto(caller.GetAppAttemptId())] = k.nmKey(caller)
}

func (k *keyring) forget(app ids.App) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for attempt := range k.attempts {
		if attempt.App == app {
			delete(k.attempts, attempt)
		}
	}
}

// readGrant decodes a container token without checking it.
func readGrant(token *pb.Token) (*pb.ContainerTokenIdentifier, error) {
	grant := new(pb.ContainerTokenIdentifier)
	if token == nil || proto.Unmarshal(token.GetIdentifier(), grant) != nil {
		return nil, yarnerr.General.Errorf("Invalid ContainerToken")
	}
	return grant, nil
}

// verify checks that the ResourceManager signed a container token for this node.
func (k *keyring) verify(token *pb.Token, grant *pb.ContainerTokenIdentifier) error {
	id := ids.ContainerFromProto(grant.GetContainerId())
	if grant.GetNmHostAddr() != k.node.String() {
		return yarnerr.InvalidToken.Errorf(
			"Given Container %s identifier is not valid for current Node manager. Expected : %s Found : %s", id, k.node, grant.GetNmHostAddr())
	}
	k.mu.Lock()
	key := tokens.Find(grant.GetMasterKeyId(), k.container.current, k.container.previous)
	k.mu.Unlock()
	switch {
	case key == nil:
		return yarnerr.InvalidToken.Errorf("Given Container %s seems to have an illegally generated token.", id)
	case !key.Signed(token):
		return yarnerr.InvalidToken.Errorf("Invalid container token used for starting container on : %s", k.node)
	}
	return nil
}
