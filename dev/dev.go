// Package dev runs a ResourceManager and a NodeManager in one process, for one
// user, with no configuration and no Java.
package dev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/nm"
	"github.com/bobbin-yarn/bobbin/rm"
)

// A Cluster is a running pair of daemons.
type Cluster struct {
	home     *home
	settings map[string]string
	log      *slog.Logger
	daemons  *errgroup.Group
}

// Start returns once the cluster in dir takes jobs. The settings override the
// cluster's own. It stops when ctx ends.
func Start(ctx context.Context, dir string, settings map[string]string, log *slog.Logger) (*Cluster, error) {
	h, err := claim(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{home: h, settings: defaultSettings(h.dir), log: log}
	maps.Copy(c.settings, settings)
	c.settings[conf.OwnUserOnly.Name()] = "true"

	ctx, stop := context.WithCancelCause(ctx)
	c.daemons, ctx = errgroup.WithContext(ctx)
	if err := c.start(ctx, stop); err != nil {
		stop(err)
		return nil, errors.Join(err, c.Wait())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, stop context.CancelCauseFunc) error {
	// The ResourceManager outlives the node, which reports to it as it leaves.
	managerCtx, stopManager := context.WithCancel(context.WithoutCancel(ctx))
	node, err := c.startDaemons(ctx, managerCtx)
	if err != nil {
		stopManager()
		return err
	}
	c.daemons.Go(func() error {
		defer stop(nil)
		defer stopManager()
		return node.Wait()
	})
	select {
	case <-node.Registered():
		return c.home.announce()
	case <-ctx.Done():
		return errors.New("the cluster stopped before it was ready")
	}
}

func (c *Cluster) startDaemons(nodeCtx, managerCtx context.Context) (*nm.Daemon, error) {
	manager, err := c.startManager(managerCtx)
	if errors.Is(err, syscall.EADDRINUSE) {
		for _, key := range conf.RMAddresses() {
			if _, chosen := c.settings[key.Name()]; !chosen {
				c.settings[key.Name()] = anyPort
			}
		}
		manager, err = c.startManager(managerCtx)
	}
	if err != nil {
		return nil, err
	}
	c.daemons.Go(manager.Wait)
	maps.Copy(c.settings, manager.Addresses())
	cfg, err := c.configure(nodeCtx, conf.NodeManager)
	if err != nil {
		return nil, err
	}
	return nm.Start(nodeCtx, cfg, c.log.With("daemon", "nodemanager"))
}

func (c *Cluster) startManager(ctx context.Context) (*rm.Daemon, error) {
	cfg, err := c.configure(ctx, conf.ResourceManager)
	if err != nil {
		return nil, err
	}
	return rm.Start(ctx, cfg, c.log.With("daemon", "resourcemanager"))
}

// configure goes through the files, so that the daemons and clients read the same.
func (c *Cluster) configure(ctx context.Context, role conf.Role) (*conf.Config, error) {
	if err := writeConf(confDir(c.home.dir), c.settings); err != nil {
		return nil, err
	}
	cfg, err := conf.Load(ctx, confDir(c.home.dir), role)
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Review(role).Report(c.log)
}

// Wait returns when both daemons have stopped.
func (c *Cluster) Wait() error {
	defer c.home.release()
	return c.daemons.Wait()
}

// Instructions tells the user how to reach the cluster.
func (c *Cluster) Instructions() string {
	dir := "'" + strings.ReplaceAll(confDir(c.home.dir), "'", `'\''`) + "'"
	flag := " --conf " + dir
	if c.home.dir == DefaultDir() && conf.DefaultDir() == "" {
		flag = ""
	}
	return fmt.Sprintf(`The cluster is up, on loopback and for your user only. Ctrl-C stops it.

Run a command in four containers:
  bobbin run%s -n 4 -- echo hello

Point stock Hadoop and Spark clients at it. There is no HDFS, so paths are local:
  export HADOOP_CONF_DIR=%s
  yarn jar "$HADOOP_HOME"/share/hadoop/mapreduce/hadoop-mapreduce-examples-*.jar wordcount IN OUT

Pages: http://%s/
`, flag, dir, c.settings[conf.RMWebAddress.Name()])
}
