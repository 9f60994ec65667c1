package minicluster

import (
	"context"
	"log/slog"
	"maps"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/rm"
)

// ResourceManager starts one without nodes that lasts as long as a test, and returns a client's configuration.
func ResourceManager(t testing.TB, settings map[string]string) *conf.Config {
	t.Helper()
	all := map[string]string{}
	for _, key := range conf.RMAddresses() {
		all[key.Name()] = "127.0.0.1:0"
	}
	maps.Copy(all, settings)
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	daemon, err := rm.Start(ctx, conftest.New(t, all), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		if err := daemon.Wait(); err != nil {
			t.Error(err)
		}
	})
	maps.Copy(all, daemon.Addresses())
	return conftest.New(t, all)
}
