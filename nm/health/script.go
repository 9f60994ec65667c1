package health

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/conf"
	runner "github.com/bobbin-yarn/bobbin/internal/script"
)

const (
	maxScripts = 4 // as in stock
	maxReport  = 16 << 10
	errorMark  = "ERROR"
)

type script struct {
	program           runner.Script
	interval, timeout time.Duration
}

func configuredScripts(cfg *conf.Config, log *slog.Logger) ([]script, error) {
	names := conf.HealthScripts.Get(cfg)
	if len(names) > maxScripts {
		return nil, conf.HealthScripts.Errorf(cfg, "at most %d scripts are allowed", maxScripts)
	}
	var scripts []script
	for _, name := range names {
		key := conf.HealthScriptPath.For(name)
		if !key.IsSet(cfg) {
			continue
		}
		path, err := filepath.Abs(key.Get(cfg))
		if err = cmp.Or(err, unix.Access(path, unix.X_OK)); err != nil {
			log.Warn("the health script cannot be run, and is left out", "key", key.Name(), "path", path, "error", err)
			continue
		}
		scripts = append(scripts, script{
			program: runner.Script{
				Path: path, Env: cfg.Environ(),
				Args: strings.FieldsFunc(conf.HealthScriptOptions.For(name).Get(cfg), func(r rune) bool { return r == ',' }),
			},
			interval: cmp.Or(conf.HealthScriptInterval.For(name).Get(cfg), conf.HealthInterval.Get(cfg)),
			timeout:  cmp.Or(conf.HealthScriptTimeout.For(name).Get(cfg), conf.HealthTimeout.Get(cfg)),
		})
	}
	return scripts, nil
}

// run returns the script's complaint, or "". As in stock a script that exits
// non-zero has none: a mistake in it must not take every node down.
func (s script) run(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var out scriptOutput
	err := s.program.Run(ctx, &out)
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return "Node health script timed out"
	case exited:
		return ""
	case err != nil:
		return "Cannot run the node health script: " + err.Error()
	}
	return out.complaint()
}

// A scriptOutput keeps the start of what a script prints, and its first ERROR
// line however late that comes.
type scriptOutput struct {
	start, line, firstError []byte
}

func (o *scriptOutput) Write(p []byte) (int, error) {
	o.start = appendUpTo(o.start, p)
	for piece := range bytes.Lines(p) {
		if o.line = appendUpTo(o.line, piece); piece[len(piece)-1] == '\n' {
			o.endLine()
		}
	}
	return len(p), nil
}

func appendUpTo(kept, more []byte) []byte {
	return append(kept, more[:min(len(more), maxReport-len(kept))]...)
}

func (o *scriptOutput) endLine() {
	if o.firstError == nil && bytes.HasPrefix(o.line, []byte(errorMark)) {
		o.firstError = bytes.Clone(o.line)
	}
	o.line = o.line[:0]
}

func (o *scriptOutput) complaint() string {
	o.endLine()
	report := o.start
	if o.firstError == nil || len(report) == maxReport {
		report = o.firstError
	}
	return strings.ToValidUTF8(string(report), "?")
}
