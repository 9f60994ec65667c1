// Package gpu finds a node's NVIDIA GPUs, and gives each container its own.
package gpu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Resource is the name of the resource type, and of stock's plug-in.
const Resource = "yarn.io/gpu"

// Variable is how CUDA is told which GPUs to use.
const Variable = "CUDA_VISIBLE_DEVICES"

// releasePatience is how long a container waits for GPUs. The ResourceManager
// grants them again as soon as it hears of their holder's end, which is before
// that one's processes have gone.
const releasePatience = 2 * time.Minute

// A Pool is safe for concurrent use.
type Pool struct {
	usable []Device
	minors []int // of every GPU, usable or not

	mu       sync.Mutex
	holders  map[int]ids.Container // by minor number
	released chan struct{}         // closed and replaced at each release
}

// Open returns nil unless the settings turn the plug-in on.
func Open(ctx context.Context, cfg *conf.Config, log *slog.Logger) (*Pool, error) {
	plugins := conf.NMResourcePlugins.Get(cfg)
	for _, name := range plugins {
		if name != Resource {
			log.Warn("ignoring " + name + " in " + conf.NMResourcePlugins.Name() + ": only " + Resource + " is supported")
		}
	}
	if !slices.Contains(plugins, Resource) {
		return nil, nil
	}
	usable, minors, err := inventory(ctx, cfg)
	if err == nil && len(usable) == 0 {
		err = conf.NMResourcePlugins.Errorf(cfg, "lists %s, but the node has no usable GPU", Resource)
	}
	if err != nil && conf.NMPluginsFailFast.Get(cfg) {
		return nil, errors.Join(err, fmt.Errorf("to start without GPUs, set %s to false", conf.NMPluginsFailFast.Name()))
	} else if err != nil {
		log.Warn("offering no GPUs", "error", err)
	}
	return &Pool{usable: usable, minors: minors, holders: map[int]ids.Container{}, released: make(chan struct{})}, nil
}

// Size is how many GPUs the node offers.
func (p *Pool) Size() int { return len(p.usable) }

// A Share is a container's GPUs.
type Share struct {
	Devices []Device
	Others  []int // the minor numbers of the node's other GPUs
}

// Acquire returns the container's GPUs, which are the same each time until Release.
func (p *Pool) Acquire(ctx context.Context, id ids.Container, count int) (Share, error) {
	if count > len(p.usable) {
		return Share{}, fmt.Errorf("it was granted %d of %s, but the node has %d", count, Resource, len(p.usable))
	}
	ctx, cancel := context.WithTimeout(ctx, releasePatience)
	defer cancel()
	for {
		share, released := p.take(id, count)
		if released == nil {
			return share, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return Share{}, fmt.Errorf("it needs %d of %s, but other containers still hold them", count, Resource)
		}
	}
}

// take takes all that the container lacks, or else nothing and says when to try again.
func (p *Pool) take(id ids.Container, count int) (share Share, retry <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var free []Device
	for _, d := range p.usable {
		if holder, held := p.holders[d.Minor]; !held {
			free = append(free, d)
		} else if holder == id {
			share.Devices = append(share.Devices, d)
		}
	}
	lacking := max(0, count-len(share.Devices))
	if lacking > len(free) {
		return Share{}, p.released
	}
	for _, d := range free[:lacking] {
		p.holders[d.Minor], share.Devices = id, append(share.Devices, d)
	}
	share.Others = slices.DeleteFunc(slices.Clone(p.minors), func(minor int) bool {
		return slices.ContainsFunc(share.Devices, func(d Device) bool { return d.Minor == minor })
	})
	return share, nil
}

// Restore gives a container back the share that String described.
func (p *Pool) Restore(id ids.Container, share string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for field := range strings.SplitSeq(share, ",") {
		if minor, err := strconv.Atoi(field); err == nil {
			p.holders[minor] = id
		}
	}
}

// Release is for a container whose processes have ended.
func (p *Pool) Release(id ids.Container) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.holders, func(_ int, holder ids.Container) bool { return holder == id })
	close(p.released)
	p.released = make(chan struct{})
}

func (s Share) join(name func(i int, d Device) string) string {
	names := make([]string, len(s.Devices))
	for i, d := range s.Devices {
		names[i] = name(i, d)
	}
	return strings.Join(names, ",")
}

// String lists the minor numbers.
func (s Share) String() string {
	return s.join(func(_ int, d Device) string { return strconv.Itoa(d.Minor) })
}

// Visible is the value of Variable. CUDA numbers only the GPUs that it can
// open, so without UUIDs it matters whether the others are denied.
func (s Share) Visible(othersDenied bool) string {
	named := !slices.ContainsFunc(s.Devices, func(d Device) bool { return d.UUID == "" })
	return s.join(func(i int, d Device) string {
		switch {
		case named:
			return d.UUID
		case othersDenied:
			return strconv.Itoa(i)
		}
		return strconv.Itoa(d.Index)
	})
}
