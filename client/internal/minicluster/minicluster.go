// Package minicluster gives tests and examples a ResourceManager and a
// NodeManager in their own process, on real sockets.
package minicluster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/dev"
)

// Cluster has one node of 8 GiB and 8 vcores.
type Cluster struct {
	Config *conf.Config // a client's

	dir     string
	daemons *dev.Cluster
	cancel  context.CancelFunc
}

// Start returns once the cluster takes jobs. In settings, ${hadoop.tmp.dir} is a folder of its own.
func Start(settings map[string]string) (*Cluster, error) {
	all := map[string]string{"yarn.nodemanager.resource.memory-mb": "8192", "yarn.nodemanager.resource.cpu-vcores": "8"}
	for _, key := range conf.RMAddresses() {
		all[key.Name()] = "127.0.0.1:0"
	}
	maps.Copy(all, settings)
	dir, err := os.MkdirTemp("", "minicluster")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c := &Cluster{dir: dir, cancel: cancel}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	if c.daemons, err = dev.Start(ctx, dir, all, log); err == nil {
		c.Config, err = conf.Load(ctx, filepath.Join(dir, "conf"), conf.Client)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends the daemons and their containers, and removes their files.
func (c *Cluster) Stop() (err error) {
	c.cancel()
	if c.daemons != nil {
		err = c.daemons.Wait()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// For starts a cluster that lasts as long as a test, and returns a client's configuration.
func For(t testing.TB, settings map[string]string) *conf.Config {
	t.Helper()
	c, err := Start(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c.Config
}
