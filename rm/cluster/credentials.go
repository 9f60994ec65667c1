package cluster

import (
	"iter"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// clientKeyAlias is stock's name for an attempt's client key in its record.
const clientKeyAlias = "YARN_CLIENT_TOKEN_MASTER_KEY"

// newClientKey returns the key with which a master checks its clients' tokens. Only Kerberos calls for one.
func (c *Cluster) newClientKey() *tokens.Key {
	if !c.cfg.Secure {
		return nil
	}
	return tokens.NewKey(0)
}

// storedSecrets is never empty: without a bundle, stock would refuse the master's token.
func (t *attempt) storedSecrets() []byte {
	var bundle tokens.Credentials
	if t.clientKey != nil && t.end == nil {
		bundle.Secrets = map[string][]byte{clientKeyAlias: t.clientKey.Secret}
	}
	return bundle.Bytes()
}

func (c *Cluster) recoverClientKey(stored []byte) *tokens.Key {
	bundle, _ := tokens.ParseCredentials(stored) // a new key costs only the master's present clients
	if secret := bundle.Secrets[clientKeyAlias]; len(secret) > 0 && c.cfg.Secure {
		return &tokens.Key{Secret: secret}
	}
	return c.newClientKey()
}

// offeredClientKey is nil until the key is stored, and once the master has gone.
func (t *attempt) offeredClientKey() *tokens.Key {
	if t.state == attemptScheduled || t.state == attemptSaving || t.closed && t.app.ended() {
		return nil
	}
	return t.clientKey
}

// End says that an application needs its tokens no more.
type End struct {
	App    ids.App
	Undone bool // its submission could not be stored, and may be repeated
}

func (c *Cluster) announceEnd(a *app, undone bool) {
	if c.cfg.Secure {
		c.out.Ends = append(c.out.Ends, End{a.id, undone})
	}
}

// Knows reports whether there is an application with that id.
func (c *Cluster) Knows(id ids.App) bool { return c.apps[id] != nil }

// Reject fails an application that has just been submitted.
func (c *Cluster) Reject(id ids.App, why string) *Promise {
	a := c.apps[id]
	c.endApp(a, pb.YarnApplicationState_FAILED, c.bounded(why))
	return a.verdict.stored
}

// Submissions yields the user and the submission of each application whose [End] is still to come.
func (c *Cluster) Submissions() iter.Seq2[string, *pb.ApplicationSubmissionContext] {
	return func(yield func(string, *pb.ApplicationSubmissionContext) bool) {
		for _, a := range c.apps {
			if !a.retired && !yield(a.user, a.context) {
				return
			}
		}
	}
}
