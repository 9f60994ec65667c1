package auth

import (
	"cmp"
	"context"
	"math"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// ServerOptions returns what all of a daemon's RPC ports share: Kerberos, the protection, the size
// limit, the log, and the checks of proxy users and of the policy for the protocols that the
// port serves. The port adds its tokens and its table of errors.
func (a *Authority) ServerOptions(served ...hadooprpc.Protocol) hadooprpc.ServerOptions {
	options := a.server
	options.Authorize = func(ctx context.Context, caller hadooprpc.Caller) error { return a.authorize(ctx, caller, served) }
	return options
}

// ClientOptions returns how the daemon logs in to a ResourceManager. For another server, change Server.
func (a *Authority) ClientOptions() hadooprpc.ClientOptions { return a.client }

// ClientOptions returns the protection and the size limit of an RPC client.
// The caller adds a user or a token.
func ClientOptions(cfg *conf.Config) hadooprpc.ClientOptions {
	return hadooprpc.ClientOptions{
		Protection:   protection(cfg),
		RefuseSimple: Secure(cfg) && !conf.FallBackToSimple.Get(cfg),
		MaxFrameSize: cmp.Or(conf.RPCMaxResponse.Get(cfg), math.MaxInt32), // 0 turns the limit off
	}
}

func protection(cfg *conf.Config) []hadooprpc.Protection {
	levels, _ := hadooprpc.ParseProtection(conf.RPCProtection.Get(cfg)) // loading checked them
	return levels
}
