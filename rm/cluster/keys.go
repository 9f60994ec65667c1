package cluster

import (
	"cmp"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// keyRing is a key and its successor, which is handed round for a while before
// it takes over. That while outlasts the silence allowed to whoever must learn it.
type keyRing struct {
	current, next    *tokens.Key
	period, expiry   time.Duration
	stored           bool
	roller, switcher timer
}

func (r *keyRing) newest() *tokens.Key { return cmp.Or(r.next, r.current) }

// news returns the newest key, unless it is the one that a node says it holds.
func (r *keyRing) news(held int32) *tokens.Key {
	if key := r.newest(); key.ID != held {
		return key
	}
	return nil
}

// startKeys makes the keys. Only the masters' outlive a restart: nodes get theirs anew when they register.
func (c *Cluster) startKeys(stored *pb.AMRMTokenSecretManagerState) {
	c.nodeKeys = keyRing{period: c.cfg.NodeKeyRoll, expiry: c.cfg.NodeExpiry}
	c.containerKeys = keyRing{period: c.cfg.ContainerKeyRoll, expiry: c.cfg.NodeExpiry}
	c.masterKeys = keyRing{
		period: c.cfg.MasterKeyRoll, expiry: c.cfg.MasterExpiry, stored: true,
		current: tokens.KeyFromProto(stored.GetCurrentMasterKey()),
	}
	for _, r := range []*keyRing{&c.nodeKeys, &c.containerKeys, &c.masterKeys} {
		if r.current == nil {
			r.current = tokens.FirstKey()
		}
		c.after(&r.roller, r.period, func() { c.roll(r) })
	}
	if next := tokens.KeyFromProto(stored.GetNextMasterKey()); next != nil {
		c.announce(&c.masterKeys, next)
	}
	c.record(store.PutMasterKeys(c.masterKeys.current, c.masterKeys.next))
}

func (c *Cluster) roll(r *keyRing) {
	c.after(&r.roller, r.period, func() { c.roll(r) })
	next := tokens.NewKey(r.newest().ID + 1)
	if !r.stored {
		c.announce(r, next)
		return
	}
	c.persist(store.PutMasterKeys(r.current, next), func(err error) {
		if err == nil {
			c.announce(r, next)
		}
	})
}

func (c *Cluster) announce(r *keyRing, next *tokens.Key) {
	r.next = next
	c.after(&r.switcher, r.expiry*3/2, func() {
		r.current, r.next = next, nil
		if r.stored {
			c.record(store.PutMasterKeys(next, nil))
		}
	})
}

// MasterKey returns the key with which a master's token must have been signed.
// A token is good only while its attempt lasts.
func (c *Cluster) MasterKey(id ids.Attempt, keyID int32) (*tokens.Key, error) {
	if c.openAttempt(id) == nil {
		return nil, yarnerr.InvalidToken.Errorf("%s not found in AMRMTokenSecretManager.", id)
	}
	key := tokens.Find(keyID, c.masterKeys.current, c.masterKeys.next)
	if key == nil {
		return nil, yarnerr.InvalidToken.Errorf("Invalid AMRMToken from %s", id)
	}
	return key, nil
}
