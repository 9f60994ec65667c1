package auth

import (
	"cmp"
	"context"
	"log/slog"
	"math"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// ServerOptions returns what all of a daemon's RPC ports share: the protection,
// the size limit, the proxy-user check and the log. The port adds its tokens
// and its table of errors.
func (a *Authority) ServerOptions() hadooprpc.ServerOptions { return a.server }

func serverOptions(cfg *conf.Config, log *slog.Logger, authorize func(context.Context, hadooprpc.Caller) error) hadooprpc.ServerOptions {
	return hadooprpc.ServerOptions{
		Protection:   protection(cfg),
		MaxFrameSize: conf.RPCMaxRequest.Get(cfg),
		Authorize:    authorize,
		Log:          log,
	}
}

// ClientOptions returns the protection and the size limit of an RPC client.
// The caller adds a user or a token.
func ClientOptions(cfg *conf.Config) hadooprpc.ClientOptions {
	return hadooprpc.ClientOptions{
		Protection:   protection(cfg),
		MaxFrameSize: cmp.Or(conf.RPCMaxResponse.Get(cfg), math.MaxInt32), // 0 turns the limit off
	}
}

func protection(cfg *conf.Config) []hadooprpc.Protection {
	levels, _ := hadooprpc.ParseProtection(conf.RPCProtection.Get(cfg)) // loading checked them
	return levels
}
