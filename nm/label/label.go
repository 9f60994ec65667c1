// Package label finds the label that a node gives itself, in its configuration or from a script.
package label

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/script"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	mark      = "NODE_PARTITION:"
	maxOutput = 1 << 20
)

// Provider keeps the node's label current. A nil one reports nothing.
type Provider struct {
	fetch            func(context.Context) (string, error)
	interval, resync time.Duration
	log              *slog.Logger

	mu          sync.Mutex
	label, sent string
	sentAt      time.Time
}

// New returns the configured provider, or nil if the node leaves its label to the ResourceManager.
func New(cfg *conf.Config, log *slog.Logger) (*Provider, error) {
	p := &Provider{interval: conf.OwnLabelInterval.Get(cfg), resync: conf.OwnLabelResync.Get(cfg), log: log}
	name := conf.OwnLabelProvider.Get(cfg)
	switch strings.ToLower(name[strings.LastIndexByte(name, '.')+1:]) {
	case "":
		return nil, nil
	case "config", "configurationnodelabelsprovider":
		p.label, p.fetch = conf.OwnLabel.Get(cfg), func(context.Context) (string, error) {
			now, err := cfg.Reload()
			if err != nil {
				return "", err
			}
			return conf.OwnLabel.Get(now), nil
		}
	case "script", "scriptbasednodelabelsprovider":
		path, err := filepath.Abs(conf.OwnLabelScript.Get(cfg))
		if err = cmp.Or(err, unix.Access(path, unix.X_OK)); err != nil || !conf.OwnLabelScript.IsSet(cfg) {
			return nil, conf.OwnLabelScript.Errorf(cfg, "it must name a script that can be run: %w", cmp.Or(err, errors.New("it is not set")))
		}
		program := script.Script{Path: path, Args: conf.OwnLabelOptions.Get(cfg), Env: cfg.Environ()}
		p.fetch = func(ctx context.Context) (string, error) { return ask(ctx, program, conf.OwnLabelTimeout.Get(cfg)) }
	default:
		return nil, conf.OwnLabelProvider.Errorf(cfg, "%s is neither config nor script, and Java plug-ins cannot run", name)
	}
	return p, nil
}

// ask returns what follows the mark in the last line of the script's output that begins with it.
func ask(ctx context.Context, program script.Script, timeout time.Duration) (label string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var out boundedOutput
	if err := program.Run(ctx, &out); err != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	for line := range strings.Lines(out.kept.String()) {
		if rest, found := strings.CutPrefix(strings.TrimSpace(line), mark); found {
			label = strings.TrimSpace(rest)
		}
	}
	return label, nil
}

type boundedOutput struct{ kept bytes.Buffer }

func (o *boundedOutput) Write(p []byte) (int, error) {
	if o.kept.Len()+len(p) > maxOutput {
		return 0, errors.New("the script printed more than 1 MiB")
	}
	return o.kept.Write(p)
}

// Start returns once it has looked for the label, and looks again at each interval until ctx ends.
func (p *Provider) Start(ctx context.Context) {
	if p == nil {
		return
	}
	if p.look(ctx); p.interval <= 0 {
		return
	}
	go func() {
		for ticks := time.Tick(p.interval); ; p.look(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	}()
}

func (p *Provider) look(ctx context.Context) {
	label, err := p.fetch(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.label = label
	} else if ctx.Err() == nil {
		p.log.Warn("cannot find the node's label, so it keeps the one that it has", "label", p.label, "error", err)
	}
}

// Report returns the label for a registration or a heartbeat, or nil if the ResourceManager has heard it lately.
func (p *Provider) Report(registering bool) *pb.NodeLabels {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !registering && p.label == p.sent && time.Since(p.sentAt) < p.resync {
		return nil
	}
	if p.sent, p.sentAt = p.label, time.Now(); p.label == "" {
		return &pb.NodeLabels{}
	}
	return &pb.NodeLabels{NodeLabels: []*pb.NodeLabel{{Name: new(p.label)}}}
}

// Reply is the ResourceManager's answer to a registration or a heartbeat.
type Reply interface {
	GetAreNodeLabelsAcceptedByRm() bool
	GetDiagnosticsMessage() string
}

// Heard logs a refusal of what Report returned.
func (p *Provider) Heard(report *pb.NodeLabels, reply Reply) {
	if len(report.GetNodeLabels()) > 0 && !reply.GetAreNodeLabelsAcceptedByRm() {
		p.log.Warn("the ResourceManager refused the node's label", "label", report.GetNodeLabels()[0].GetName(),
			"why", cmp.Or(reply.GetDiagnosticsMessage(), "its labels are off, or "+conf.LabelSource.Name()+" is not distributed"))
	}
}
