package rm

import (
	"context"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// handleDelegation adds the calls for the tokens with which a job acts as its user.
func (s *clientService) handleDelegation(server *hadooprpc.Server) {
	protocols.GetDelegationToken.Handle(server, s.issueToken)
	protocols.RenewDelegationToken.Handle(server, s.renewToken)
	protocols.CancelDelegationToken.Handle(server, s.cancelToken)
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
	token, _, err := delegation{s.services}.Issue(ctx, req.GetRenewer())
	return &pb.GetDelegationTokenResponse{Token: token}, wrapped(err)
}

func (s *clientService) renewToken(ctx context.Context, req *pb.RenewDelegationTokenRequest) (*pb.RenewDelegationTokenResponse, error) {
	expiry, err := delegation{s.services}.Renew(ctx, req.GetToken())
	return &pb.RenewDelegationTokenResponse{NewExpiryTime: new(uint64(expiry.UnixMilli()))}, wrapped(err)
}

func (s *clientService) cancelToken(ctx context.Context, req *pb.CancelDelegationTokenRequest) (*pb.CancelDelegationTokenResponse, error) {
	return nil, wrapped(delegation{s.services}.Cancel(ctx, req.GetToken()))
}
