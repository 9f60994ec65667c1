package rm

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// maxRenewerLength is far above any principal's, and keeps a token's record small.
const maxRenewerLength = 1024

// delegation deals in the tokens with which a job acts as its user, for RPC and REST alike.
type delegation struct{ *services }

func decodeDelegation(identifier []byte) (*pb.YARNDelegationTokenIdentifier, error) {
	id := new(pb.YARNDelegationTokenIdentifier)
	if err := proto.Unmarshal(identifier, id); err != nil {
		return nil, yarnerr.InvalidToken.Errorf("this is no %s: %w", tokens.KindRMDelegation, err)
	}
	return id, nil
}

// needKerberos keeps a token from being used to get another, or to prolong itself.
func (d delegation) needKerberos(ctx context.Context, verb string) error {
	if d.auth.Secure() && hadooprpc.CallerFrom(ctx).Auth != hadooprpc.AuthKerberos {
		return yarnerr.IO.Errorf("Delegation Token can be %s only with kerberos authentication", verb)
	}
	return nil
}

// Issue returns a new token for the caller, and the time by which it must be renewed.
func (d delegation) Issue(ctx context.Context, renewer string) (_ *pb.Token, expiry time.Time, err error) {
	if err := d.needKerberos(ctx, "issued"); err != nil {
		return nil, expiry, err
	}
	if len(renewer) > maxRenewerLength {
		return nil, expiry, yarnerr.IllegalArgument.Errorf("The renewer's name is longer than %d bytes", maxRenewerLength)
	}
	if renewer != "" {
		if renewer, err = d.auth.ShortName(renewer); err != nil {
			return nil, expiry, yarnerr.IllegalArgument.Errorf("%w", err)
		}
	}
	by := d.caller(ctx)
	if real := hadooprpc.CallerFrom(ctx).RealPrincipal; real != "" {
		by.RealUser = real
	}
	var id *pb.YARNDelegationTokenIdentifier
	var key *tokens.Key
	err = d.core.commit(ctx, func(c *cluster.Cluster) (stored *cluster.Promise, _ error) {
		id, key, stored = c.IssueDelegation(by, renewer)
		expiry = c.DelegationExpiry(id)
		return stored, nil
	})
	return key.Issue(tokens.KindRMDelegation, "", id), expiry, err
}

// An actor says under which name something is done to a token.
type actor = func(*pb.YARNDelegationTokenIdentifier) string

// Renew extends a token for its renewer, or for the ResourceManager's own principal.
func (d delegation) Renew(ctx context.Context, token *pb.Token) (time.Time, error) {
	if err := d.needKerberos(ctx, "renewed"); err != nil {
		return time.Time{}, err
	}
	by, self := d.caller(ctx), d.auth.Self()
	if login := d.auth.Kerberos(); login != nil { // the nodes' principals often have the same short name
		self = login.Principal()
	}
	return d.renewAs(ctx, token, func(id *pb.YARNDelegationTokenIdentifier) string {
		if by.Principal == self {
			return id.GetRenewer()
		}
		return by.Name
	})
}

func (d delegation) renewAs(ctx context.Context, token *pb.Token, as actor) (expiry time.Time, err error) {
	id, err := decodeDelegation(token.GetIdentifier())
	if err != nil {
		return expiry, err
	}
	renewer := as(id)
	key, err := query(d.core, func(c *cluster.Cluster) (*tokens.Key, error) { return c.RenewalKey(renewer, id) })
	if err != nil {
		return expiry, err
	}
	if !key.Signed(token) {
		return expiry, yarnerr.AccessControl.Errorf("%s is trying to renew a token %s with wrong password", renewer, cluster.DescribeDelegation(id))
	}
	err = d.core.commit(ctx, func(c *cluster.Cluster) (stored *cluster.Promise, err error) {
		expiry, stored, err = c.RenewDelegation(renewer, id)
		return stored, err
	})
	return expiry, err
}

// Cancel voids a token for its owner, who goes by the full name, or for its renewer, who goes by the short one.
func (d delegation) Cancel(ctx context.Context, token *pb.Token) error {
	if err := d.needKerberos(ctx, "cancelled"); err != nil {
		return err
	}
	by := d.caller(ctx)
	return d.cancelAs(ctx, token, func(id *pb.YARNDelegationTokenIdentifier) string {
		if by.Name == id.GetRenewer() {
			return by.Name
		}
		return by.Principal
	})
}

func (d delegation) cancelAs(ctx context.Context, token *pb.Token, as actor) error {
	id, err := decodeDelegation(token.GetIdentifier())
	if err != nil {
		return err
	}
	return d.core.commit(ctx, func(c *cluster.Cluster) (*cluster.Promise, error) { return c.CancelDelegation(as(id), id) })
}
