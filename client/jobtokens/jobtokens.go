// Package jobtokens gets the tokens that an application needs on a cluster with Kerberos.
// It is apart from package client because it brings the file systems with it.
package jobtokens

import (
	"context"
	"fmt"
	"maps"
	"net"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// Get asks, with the user's ticket, for tokens to the default file system, that of the aggregated logs, those
// of the URLs, and their key servers. Their Bytes go in the master's launch context, and the ResourceManager
// renews them. Without Kerberos there are none.
func Get(ctx context.Context, cfg *conf.Config, urls ...string) (tokens.Credentials, error) {
	all := tokens.Credentials{Tokens: map[string]*pb.Token{}, Secrets: map[string][]byte{}}
	if !auth.Secure(cfg) {
		return all, nil
	}
	var host string
	if addresses := conf.RMAddress.Dial(cfg); len(addresses) > 0 {
		host, _, _ = net.SplitHostPort(addresses[0]) // Dial has joined them
	}
	renewer := auth.OwnPrincipal(conf.RMPrincipal.Get(cfg), host)
	urls = append([]string{"/"}, urls...)
	if conf.LogAggregation.Get(cfg) {
		urls = append(urls, conf.LogRoot.Get(cfg))
	}
	pool, asked := hadoopfs.NewPool(cfg), map[hadoopfs.Location]bool{}
	defer pool.Close()
	for _, url := range urls {
		system, err := pool.Qualify(url)
		if err != nil {
			return all, err
		}
		if system.Path = "/"; asked[system] {
			continue
		}
		asked[system] = true
		some, err := pool.GetTokens(ctx, system, hadoopfs.Identity{}, renewer)
		if err != nil {
			return all, fmt.Errorf("get tokens for %s: %w", system, err)
		}
		maps.Copy(all.Tokens, some.Tokens)
		maps.Copy(all.Secrets, some.Secrets)
	}
	return all, nil
}
