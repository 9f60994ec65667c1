package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/nm/health"
	"github.com/bobbin-yarn/bobbin/nm/launch"
	"github.com/bobbin-yarn/bobbin/nm/memory"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// settings is the configuration that the node and its containers go by, read once.
type settings struct {
	types              resource.Types
	capacity, physical *pb.Resource
	localRoots         []string
	logRoots           []string

	site        launch.Site
	home        string
	logDirMode  fs.FileMode
	niceness    int
	debugOutput bool
	runtime     string // of containers that name none

	killGrace       time.Duration
	retryPause      time.Duration
	rememberStopped time.Duration
	keepOnResync    bool

	recoveryDir string // empty with recovery off
	supervised  bool

	diagnosticsLimit int
	stderrPatterns   []string
	stderrTail       int64
}

func readSettings(cfg *conf.Config) (*settings, error) {
	types, err := resource.TypesFromConfig(cfg)
	if err != nil {
		return nil, err
	}
	capacity, err := health.NodeResource(cfg, types)
	if err != nil {
		return nil, err
	}
	localRoots, localErr := roots(cfg, conf.NMLocalDirs)
	logRoots, logErr := roots(cfg, conf.NMLogDirs)
	recoveryDir, recoveryErr := recoveryRoot(cfg)
	adminEnv := launch.ParseAdminEnv(conf.NMAdminEnv.Get(cfg))
	maps.Copy(adminEnv, conf.NMAdminVariable.All(cfg))
	return &settings{
		types: types, capacity: types.Proto(capacity), physical: types.Proto(resource.Of(memory.Capacity()>>20, int64(runtime.NumCPU()))),
		localRoots: localRoots, logRoots: logRoots,
		site: launch.Site{
			Whitelist: cfg.ContainerVariables(), AdminEnv: adminEnv,
			ForcePath: conf.NMForcePath.Get(cfg), LookupEnv: cfg.LookupEnv,
		},
		home:             conf.NMUserHome.Get(cfg),
		logDirMode:       fs.FileMode(conf.NMLogDirMode.Get(cfg)),
		niceness:         conf.NMNiceness.Get(cfg),
		debugOutput:      conf.NMDebugOutput.Get(cfg),
		killGrace:        conf.NMKillGrace.Get(cfg),
		retryPause:       conf.NMRetryPause.Get(cfg),
		rememberStopped:  conf.NMRememberStopped.Get(cfg),
		keepOnResync:     conf.NMKeepOnResync.Get(cfg),
		recoveryDir:      recoveryDir,
		supervised:       recoveryDir != "" && conf.NMSupervised.Get(cfg),
		diagnosticsLimit: conf.NMDiagnosticsLimit.Get(cfg),
		stderrPatterns:   expandBraces(conf.NMStderrPattern.Get(cfg)),
		stderrTail:       conf.NMStderrTail.Get(cfg),
	}, errors.Join(localErr, logErr, recoveryErr)
}

// roots reads a list of directories, each a path or a file: URL, as absolute
// paths without repeats.
func roots(cfg *conf.Config, key conf.Key[[]string]) ([]string, error) {
	var dirs []string
	for _, entry := range key.Get(cfg) {
		dir, err := localDir(entry)
		if err != nil {
			return nil, key.Errorf(cfg, "%w", err)
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return nil, key.Errorf(cfg, "names no directory")
	}
	return dirs, nil
}

func localDir(text string) (string, error) {
	path := strings.TrimPrefix(text, "file:")
	if path == "" || strings.Contains(path, "://") {
		return "", fmt.Errorf("%q is not a local directory", text)
	}
	return filepath.Abs(path)
}

func recoveryRoot(cfg *conf.Config) (string, error) {
	if !conf.NMRecovery.Get(cfg) {
		return "", nil
	}
	if conf.NMAddress.Endpoint(cfg).Bind.Port == 0 { // stock's words, which people search for
		return "", conf.NMRecovery.Errorf(cfg, "Cannot support recovery with an ephemeral server port: give %s a port, such as 45454", conf.NMAddress.Name())
	}
	dir, err := localDir(conf.NMRecoveryDir.Get(cfg))
	if err != nil {
		return "", conf.NMRecoveryDir.Errorf(cfg, "%w", err)
	}
	return dir, nil
}

func trackerEndpoint(cfg *conf.Config) client.Endpoint {
	e := client.RMEndpoint(cfg, conf.RMTrackerAddress)
	if conf.NMToRMWait.IsSet(cfg) {
		e.Retry.MaxWait = conf.NMToRMWait.Get(cfg)
	}
	if conf.NMToRMInterval.IsSet(cfg) {
		e.Retry.Interval = conf.NMToRMInterval.Get(cfg)
	}
	return e
}
