package ship

import (
	"context"

	"github.com/bobbin-yarn/bobbin/client/jobtokens"
)

// tokens returns what nodes need under Kerberos to fetch the files and upload the logs.
func (a *Application) tokens(ctx context.Context) ([]byte, error) {
	urls := []string{a.stage.root.String()}
	for source := range a.stage.shipped {
		if IsURL(source) {
			urls = append(urls, source)
		}
	}
	all, err := jobtokens.Get(ctx, a.cfg, urls...)
	if err != nil || len(all.Tokens) == 0 {
		return nil, err
	}
	return all.Bytes(), nil
}
