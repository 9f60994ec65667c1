package rm

import (
	"context"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/timeline"
)

// publishing is a daemon's link to the timeline server. The zero value publishes nothing.
type publishing struct {
	level    cluster.Publishing
	timeline *timeline.Publisher
}

// startTimeline starts the publisher, if one is configured. It outlives terms, so that a
// ResourceManager that steps down neither waits for the server nor loses its backlog.
func (d *Daemon) startTimeline(ctx context.Context) {
	if conf.TimelineSpeaks(d.cfg, 2) {
		d.log.Warn(conf.TimelineDiscards)
	}
	if d.level = timeline.Level(d.cfg); d.level == cluster.PublishNothing {
		return
	}
	web := auth.HTTPClient(d.cfg, d.auth.Kerberos())
	d.timeline = timeline.NewPublisher(d.cfg, timeline.NewClient(d.cfg, web, d.auth.Self()), d.log)
	d.tasks.Go(func() error { d.timeline.Run(ctx); return nil })
}

// collectorInfo sends masters to the web port with their entities of version 2. It is nil where they have none.
func (s *settings) collectorInfo() *pb.CollectorInfo {
	if !s.collects {
		return nil
	}
	_, address, _ := strings.Cut(s.cluster.WebURL, "://")
	return &pb.CollectorInfo{CollectorAddr: &address}
}
