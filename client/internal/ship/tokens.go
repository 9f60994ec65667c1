package ship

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

// tokens returns what nodes need under Kerberos to fetch the files and upload the logs. The ResourceManager renews them.
func (a *Application) tokens(ctx context.Context) ([]byte, error) {
	if !auth.Secure(a.cfg) {
		return nil, nil
	}
	host, _, err := net.SplitHostPort(a.cluster.Scheduler.Addrs[0])
	if err != nil {
		return nil, err
	}
	renewer := auth.OwnPrincipal(conf.RMPrincipal.Get(a.cfg), host)
	urls := []string{"/", a.stage.root.String()}
	if conf.LogAggregation.Get(a.cfg) {
		urls = append(urls, conf.LogRoot.Get(a.cfg))
	}
	for source := range a.stage.shipped {
		if IsURL(source) {
			urls = append(urls, source)
		}
	}
	all := tokens.Credentials{Tokens: map[string]*pb.Token{}, Secrets: map[string][]byte{}}
	asked := map[hadoopfs.Location]bool{}
	for _, url := range urls {
		system, err := a.stage.pool.Qualify(url)
		if err != nil {
			return nil, err
		}
		if system.Path = "/"; asked[system] {
			continue
		}
		asked[system] = true
		some, err := a.stage.pool.GetTokens(ctx, system, a.stage.who, renewer)
		if err != nil {
			return nil, fmt.Errorf("get tokens for %s: %w", system, err)
		}
		maps.Copy(all.Tokens, some.Tokens)
		maps.Copy(all.Secrets, some.Secrets)
	}
	return all.Bytes(), nil
}
