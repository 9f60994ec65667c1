package rm

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// handleDelegation adds the calls for the tokens with which a job acts as its user.
func (s *clientService) handleDelegation(server *hadooprpc.Server) {
	protocols.GetDelegationToken.Handle(server, s.issueToken)
	protocols.RenewDelegationToken.Handle(server, s.renewToken)
	protocols.CancelDelegationToken.Handle(server, s.cancelToken)
}

func decodeDelegation(identifier []byte) (*pb.YARNDelegationTokenIdentifier, error) {
	id := new(pb.YARNDelegationTokenIdentifier)
	if err := proto.Unmarshal(identifier, id); err != nil {
		return nil, yarnerr.InvalidToken.Errorf("this is no %s: %w", tokens.KindRMDelegation, err)
	}
	return id, nil
}

func (s *clientService) login(identifier []byte) (hadooprpc.TokenLogin, error) {
	id, err := decodeDelegation(identifier)
	if err != nil {
		return hadooprpc.TokenLogin{}, err
	}
	key, err := query(s.core, func(c *cluster.Cluster) (*tokens.Key, error) { return c.DelegationKey(id) })
	if err != nil {
		return hadooprpc.TokenLogin{}, err
	}
	return hadooprpc.TokenLogin{Password: key.Password(identifier), User: id.GetOwner(), RealUser: id.GetRealUser(), Identity: id}, nil
}

func (s *clientService) issueToken(ctx context.Context, req *pb.GetDelegationTokenRequest) (*pb.GetDelegationTokenResponse, error) {
	by := s.caller(ctx)
	var id *pb.YARNDelegationTokenIdentifier
	var key *tokens.Key
	renewer, err := s.auth.ShortName(req.GetRenewer())
	if err != nil {
		return nil, wrapped(err)
	}
	err = s.core.commit(ctx, func(c *cluster.Cluster) (stored *cluster.Promise, _ error) {
		id, key, stored = c.IssueDelegation(by, renewer)
		return stored, nil
	})
	return &pb.GetDelegationTokenResponse{Token: key.Issue(tokens.KindRMDelegation, "", id)}, err
}

func (s *clientService) renewToken(ctx context.Context, req *pb.RenewDelegationTokenRequest) (*pb.RenewDelegationTokenResponse, error) {
	id, err := decodeDelegation(req.GetToken().GetIdentifier())
	if err != nil {
		return nil, wrapped(err)
	}
	renewer := s.caller(ctx).Name
	if renewer == s.auth.Self() { // which may renew any token that has a renewer
		renewer = id.GetRenewer()
	}
	key, err := query(s.core, func(c *cluster.Cluster) (*tokens.Key, error) { return c.RenewalKey(renewer, id) })
	if err != nil {
		return nil, wrapped(err)
	}
	if !key.Signed(req.GetToken()) {
		return nil, wrapped(yarnerr.AccessControl.Errorf("%s is trying to renew a token %s with wrong password", renewer, cluster.DescribeDelegation(id)))
	}
	var expiry time.Time
	err = s.core.commit(ctx, func(c *cluster.Cluster) (stored *cluster.Promise, err error) {
		expiry, stored, err = c.RenewDelegation(renewer, id)
		return stored, err
	})
	return &pb.RenewDelegationTokenResponse{NewExpiryTime: new(uint64(expiry.UnixMilli()))}, wrapped(err)
}

func (s *clientService) cancelToken(ctx context.Context, req *pb.CancelDelegationTokenRequest) (*pb.CancelDelegationTokenResponse, error) {
	id, err := decodeDelegation(req.GetToken().GetIdentifier())
	if err != nil {
		return nil, wrapped(err)
	}
	user := s.caller(ctx).Name
	return nil, wrapped(s.core.commit(ctx, func(c *cluster.Cluster) (*cluster.Promise, error) { return c.CancelDelegation(user, id) }))
}
