package hadoopfs

import (
	"context"
	"errors"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// ErrInvalidToken matches the refusal of a token that has expired, was cancelled or is unknown.
var ErrInvalidToken = errors.New("invalid token")

// Renewable reports whether a Pool can renew and cancel a token.
func Renewable(*pb.Token) bool { return false }

// RenewToken extends a token's life, and returns its new end.
func (p *Pool) RenewToken(context.Context, *pb.Token) (time.Time, error) {
	return time.Time{}, errors.ErrUnsupported
}

// CancelToken ends a token's life.
func (p *Pool) CancelToken(context.Context, *pb.Token) error { return errors.ErrUnsupported }

// GetTokens asks for the delegation tokens that who needs on the file system that holds l.
func (p *Pool) GetTokens(context.Context, Location, Identity, string) (tokens.Credentials, error) {
	return tokens.Credentials{}, errors.ErrUnsupported
}
