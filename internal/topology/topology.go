// Package topology finds the rack of a host, by the operator's script or table.
package topology

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/memo"
)

// DefaultRack holds every host that has no other.
const DefaultRack = "/default-rack"

const (
	scriptMapping = "org.apache.hadoop.net.ScriptBasedMapping"
	tableMapping  = "org.apache.hadoop.net.TableMapping"

	// timeout keeps a hung script from holding up a node's registration for good.
	timeout = 30 * time.Second
)

// Resolver finds racks. It is safe for concurrent use.
type Resolver struct {
	racks *memo.Cache[string] // nil if all hosts share DefaultRack
}

// mapping returns the rack of an address.
type mapping func(ctx context.Context, addr string) (string, error)

// New returns the resolver that cfg asks for. A mapping that can't be used
// costs only locality, so it is logged and every host gets [DefaultRack].
func New(cfg *conf.Config, log *slog.Logger) *Resolver {
	rackOf, err := configured(cfg, log)
	if err != nil {
		log.Warn("every node will be in "+DefaultRack, "err", err)
	}
	if rackOf == nil {
		return &Resolver{}
	}
	return &Resolver{memo.New(func(host string) (string, time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		rack, err := rackOf(ctx, address(ctx, host))
		if err == nil && !strings.HasPrefix(rack, "/") {
			err = fmt.Errorf("the rack %q does not begin with /", rack)
		}
		if err != nil {
			log.Warn("cannot find a host's rack", "host", host, "rack", DefaultRack, "err", err)
			return DefaultRack, 0
		}
		return path.Clean(rack), memo.Forever
	})}
}

// Rack returns the rack of host, or [DefaultRack] if it can't be found. The
// first call for a host may ask DNS and run the script: hold no lock.
func (r *Resolver) Rack(ctx context.Context, host string) string {
	if r.racks != nil {
		if rack, err := r.racks.Get(ctx, host); err == nil {
			return rack
		}
	}
	return DefaultRack
}

func configured(cfg *conf.Config, log *slog.Logger) (mapping, error) {
	switch class := conf.TopologyMapping.Get(cfg); class {
	case scriptMapping, scriptMapping + "WithDependency": // dependencies matter only to HDFS
		if script := conf.TopologyScript.Get(cfg); script != "" {
			return byScript(script), nil
		}
		return nil, nil
	case tableMapping:
		text, err := os.ReadFile(conf.TopologyTable.Get(cfg))
		if err != nil {
			return nil, conf.TopologyTable.Errorf(cfg, "%w", err)
		}
		return byTable(string(text), log), nil
	default:
		return nil, conf.TopologyMapping.Errorf(cfg, "%s is not supported; use %s or %s", class, scriptMapping, tableMapping)
	}
}

// address returns host's IPv4 address if it has one. Masters look racks up by
// address too, and their asks must name the same racks as our nodes.
func address(ctx context.Context, host string) string {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return host
	}
	return addrs[0].Unmap().String()
}

func byScript(script string) mapping {
	return func(ctx context.Context, addr string) (string, error) {
		if strings.HasPrefix(addr, "-") { // a node chooses its own name
			return "", fmt.Errorf("%s would take the name for an option", script)
		}
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, script, addr)
		cmd.Stderr = &stderr
		cmd.WaitDelay = time.Second
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("%s: %w: %.500s", script, err, strings.TrimSpace(stderr.String()))
		}
		racks := strings.Fields(string(out))
		if len(racks) != 1 {
			return "", fmt.Errorf("%s printed %d racks for one host", script, len(racks))
		}
		return racks[0], nil
	}
}

// byTable reads lines of an address and a rack.
func byTable(text string, log *slog.Logger) mapping {
	racks := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		switch columns := strings.Fields(line); {
		case len(columns) == 0 || strings.HasPrefix(columns[0], "#"):
		case len(columns) == 2:
			racks[columns[0]] = columns[1]
		default:
			log.Warn("ignoring a line of the topology table that does not have two columns", "line", strings.TrimSpace(line))
		}
	}
	return func(_ context.Context, addr string) (string, error) {
		if rack, ok := racks[addr]; ok {
			return rack, nil
		}
		return DefaultRack, nil
	}
}
