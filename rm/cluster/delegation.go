package cluster

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// delegation holds the tokens with which a job can call the ResourceManager as its user.
type delegation struct {
	keys     map[int32]*tokens.Key
	lastKey  int32
	signsFor time.Time // until when the last key signs
	tokens   map[int32]*delegationToken
	sequence int32
}

type delegationToken struct {
	id     *pb.YARNDelegationTokenIdentifier
	expiry timer
}

func (c *Cluster) recoverDelegation(state *store.State) {
	c.delegation = delegation{
		keys: map[int32]*tokens.Key{}, tokens: map[int32]*delegationToken{}, sequence: state.DelegationSequence,
	}
	for _, key := range state.DelegationKeys {
		c.keepDelegationKey(key)
	}
	for _, token := range state.DelegationTokens {
		c.keepDelegationToken(token.GetTokenIdentifier(), fromMillis(token.GetRenewDate()))
	}
}

func (c *Cluster) keepDelegationKey(key store.DelegationKey) {
	d, id := &c.delegation, key.Key.ID
	d.keys[id], d.lastKey = key.Key, max(d.lastKey, id)
	c.timers.set(new(timer), key.Expiry, func() {
		delete(d.keys, id)
		c.record(store.DeleteDelegationKey(id))
	})
}

func (c *Cluster) keepDelegationToken(id *pb.YARNDelegationTokenIdentifier, renewBy time.Time) {
	c.dropDelegationToken(id)
	token := &delegationToken{id: id}
	c.delegation.tokens[id.GetSequenceNumber()] = token
	c.timers.set(&token.expiry, renewBy, func() {
		c.dropDelegationToken(id)
		c.record(store.DeleteDelegationToken(id.GetSequenceNumber()))
	})
}

func (c *Cluster) dropDelegationToken(id *pb.YARNDelegationTokenIdentifier) {
	if token := c.delegation.tokens[id.GetSequenceNumber()]; token != nil {
		c.timers.stop(&token.expiry)
		delete(c.delegation.tokens, id.GetSequenceNumber())
	}
}

// IssueDelegation returns the identifier of a new token, and the key to sign it with.
func (c *Cluster) IssueDelegation(by Caller, renewer string) (*pb.YARNDelegationTokenIdentifier, *tokens.Key, *Promise) {
	d := &c.delegation
	if !c.now.Before(d.signsFor) {
		d.signsFor = c.now.Add(c.cfg.DelegationKeyRoll)
		key := store.DelegationKey{Key: tokens.NewKey(d.lastKey + 1), Expiry: d.signsFor.Add(c.cfg.DelegationLifetime)}
		c.keepDelegationKey(key)
		c.record(store.PutDelegationKey(key))
	}
	d.sequence++
	// Java signs its own encoding, which leaves empty fields out.
	optional := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	id := &pb.YARNDelegationTokenIdentifier{
		Owner: optional(cmp.Or(by.Principal, by.Name)), Renewer: optional(renewer), RealUser: optional(by.RealUser),
		IssueDate: millis(c.now), MaxDate: millis(c.now.Add(c.cfg.DelegationLifetime)),
		SequenceNumber: new(d.sequence), MasterKeyId: new(d.lastKey),
	}
	renewBy := c.nextRenewal(id)
	c.keepDelegationToken(id, renewBy)
	c.record(store.PutDelegationSequence(d.sequence))
	return id, d.keys[d.lastKey], c.promise(store.PutDelegationToken(id, renewBy), func() { c.dropDelegationToken(id) })
}

func (c *Cluster) nextRenewal(id *pb.YARNDelegationTokenIdentifier) time.Time {
	return time.UnixMilli(min(id.GetMaxDate(), c.now.Add(c.cfg.DelegationRenewal).UnixMilli()))
}

// DelegationKey returns the key with which a token must have been signed, if the token is still good.
func (c *Cluster) DelegationKey(id *pb.YARNDelegationTokenIdentifier) (*tokens.Key, error) {
	token, key := c.delegation.tokens[id.GetSequenceNumber()], c.delegation.keys[id.GetMasterKeyId()]
	if token == nil || key == nil || !proto.Equal(token.id, id) {
		return nil, yarnerr.InvalidToken.Errorf("Token %s can't be found in cache: it has expired, was cancelled or was never issued", DescribeDelegation(id))
	}
	return key, nil
}

// RenewalKey is DelegationKey for a token that the user may renew.
func (c *Cluster) RenewalKey(renewer string, id *pb.YARNDelegationTokenIdentifier) (*tokens.Key, error) {
	switch last := time.UnixMilli(id.GetMaxDate()); {
	case last.Before(c.now):
		return nil, yarnerr.InvalidToken.Errorf("%s tried to renew an expired token %s max expiration date: %s",
			renewer, DescribeDelegation(id), last.Format(TimeLayout))
	case id.GetRenewer() == "":
		return nil, yarnerr.AccessControl.Errorf("%s tried to renew a token %s without a renewer", renewer, DescribeDelegation(id))
	case id.GetRenewer() != renewer:
		return nil, yarnerr.AccessControl.Errorf("%s tries to renew a token %s with non-matching renewer %s",
			renewer, DescribeDelegation(id), id.GetRenewer())
	}
	key, err := c.DelegationKey(id)
	if err != nil {
		return nil, yarnerr.InvalidToken.Errorf("Renewal request for unknown token %s", DescribeDelegation(id))
	}
	return key, nil
}

// RenewDelegation extends a token whose signature has been checked, and returns its new expiry.
func (c *Cluster) RenewDelegation(renewer string, id *pb.YARNDelegationTokenIdentifier) (time.Time, *Promise, error) {
	if _, err := c.RenewalKey(renewer, id); err != nil {
		return time.Time{}, nil, err
	}
	old, renewBy := c.delegation.tokens[id.GetSequenceNumber()].expiry.at, c.nextRenewal(id)
	c.keepDelegationToken(id, renewBy)
	return renewBy, c.promise(store.PutDelegationToken(id, renewBy), func() {
		if c.delegation.tokens[id.GetSequenceNumber()] != nil {
			c.keepDelegationToken(id, old)
		}
	}), nil
}

// CancelDelegation voids a token, for its owner or its renewer.
func (c *Cluster) CancelDelegation(user string, id *pb.YARNDelegationTokenIdentifier) (*Promise, error) {
	if user != id.GetOwner() && user != id.GetRenewer() {
		return nil, yarnerr.AccessControl.Errorf("%s is not authorized to cancel the token %s", user, DescribeDelegation(id))
	}
	if _, err := c.DelegationKey(id); err != nil {
		return nil, yarnerr.InvalidToken.Errorf("Token not found %s", DescribeDelegation(id))
	}
	renewBy := c.delegation.tokens[id.GetSequenceNumber()].expiry.at
	c.dropDelegationToken(id)
	return c.promise(store.DeleteDelegationToken(id.GetSequenceNumber()), func() { c.keepDelegationToken(id, renewBy) }), nil
}

// DelegationExpiry returns the time by which a token must be renewed, which is zero for an unknown one.
func (c *Cluster) DelegationExpiry(id *pb.YARNDelegationTokenIdentifier) time.Time {
	if token := c.delegation.tokens[id.GetSequenceNumber()]; token != nil {
		return token.expiry.at
	}
	return time.Time{}
}

// DescribeDelegation names a token in a message.
func DescribeDelegation(id *pb.YARNDelegationTokenIdentifier) string {
	return fmt.Sprintf("(%s owner=%s, renewer=%s, realUser=%s, issueDate=%d, maxDate=%d, sequenceNumber=%d, masterKeyId=%d)",
		tokens.KindRMDelegation, id.GetOwner(), id.GetRenewer(), id.GetRealUser(),
		id.GetIssueDate(), id.GetMaxDate(), id.GetSequenceNumber(), id.GetMasterKeyId())
}
