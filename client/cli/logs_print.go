package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/client/nodelogs"
)

// print writes out the wanted files, each in `yarn`'s frame.
func (r *logReader) print() error {
	var folder *logFolder
	if r.args.has("out") {
		folder = &logFolder{dir: r.args.value("out"), begun: map[string]bool{}}
		if info, err := os.Stat(folder.dir); err == nil && !info.IsDir() {
			return r.fail("Invalid value for -out option. Please provide a directory.")
		}
	}
	left, printed := r.limit, map[[2]string]bool{}
	err := r.walk(func(f logFile) error {
		key := [2]string{f.Container, f.Name}
		// A node sends a file's aggregated parts along with its local one.
		if !r.wantsFile(f.Name) || f.onNode != nil && printed[key] {
			return nil
		}
		printed[key] = true
		_, n := nodelogs.Span(f.Size, r.size)
		if left -= n; left < 0 {
			r.warn("The total log size is too large. The log size limit is %dMB. Give a -size, or -size_limit_mb -1 to fetch all.", r.limit>>20)
			return statusError(statusFault)
		}
		switch {
		case r.json():
			return r.printRecords(f)
		case folder != nil:
			return folder.write(f, r.printFramed)
		}
		return r.printFramed(r.out, f)
	})
	if err == nil && len(printed) == 0 {
		return r.nothingFound()
	}
	return err
}

func (r *logReader) nothingFound() error {
	if asked := slices.Concat(r.args.values["log_files"], r.args.values["log_files_pattern"]); len(asked) > 0 {
		r.warn("Can not find any log file matching the pattern: %s for the application: %s", bracketed(asked), r.app)
	}
	if r.ended() && !r.aggregates() {
		r.warn("Log aggregation is off. Of a finished application, Hadoop's NodeManagers show only the logs named with -containerId or -am, and no node keeps them for long.")
	}
	return r.fail("Can not find the logs for the application: %s with the appOwner: %s", r.app, r.owner)
}

func (f logFile) title() string { return fmt.Sprintf("Container: %s on %s", f.Container, f.Node) }

func (r *logReader) printFramed(w io.Writer, f logFile) error {
	if f.onNode != nil {
		return r.printFromNode(w, f)
	}
	file := nodelogs.File{Name: f.Name, Size: f.Size, Modified: f.Modified, Aggregated: true}
	return nodelogs.Frame{Container: f.Container, Node: f.Node, File: file}.Write(w, f.stored, r.size)
}

func (f logFile) copyStored(w io.Writer, start, n int64) error {
	_, err := io.CopyN(io.Discard, f.stored, start)
	if err == nil {
		_, err = io.CopyN(w, f.stored, n)
	}
	if err != nil {
		return fmt.Errorf("%s of %s: %w", f.Name, f.Container, err)
	}
	return nil
}

// printFromNode passes on a node's answer, which comes framed.
func (r *logReader) printFromNode(w io.Writer, f logFile) error {
	var body io.ReadCloser
	if err := r.retry(func() (err error) { body, err = f.onNode.Framed(r.ctx, f.Name, r.size); return err }); err != nil {
		r.warn("Can not get any logs for the log file: %s of %s: %v", f.Name, f.Container, err)
		return r.ctx.Err() // a running container may have rotated it away
	}
	defer body.Close()
	if _, err := io.Copy(w, body); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w)
	return err
}

// printRecords prints a file's bare contents as JSON lines.
func (r *logReader) printRecords(f logFile) error {
	lines := r.lines(new(nodelogs.Console), f)
	start, n := nodelogs.Span(f.Size, r.size)
	var err error
	switch {
	case f.stored != nil:
		err = f.copyStored(lines, start, n)
	case f.Aggregated:
		r.warn("%s of %s has left its node; it can be read once the application has ended", f.Name, f.Container)
	default:
		err = f.onNode.Copy(r.ctx, lines, f.Name, r.size)
	}
	return errors.Join(err, lines.Flush())
}

// logFolder holds one file for each container, in a folder for each node.
type logFolder struct {
	dir   string
	begun map[string]bool
}

func (d *logFolder) write(f logFile, printTo func(io.Writer, logFile) error) error {
	name := filepath.Join(strings.ReplaceAll(f.Node, ":", "_"), f.Container)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q cannot be a file's name", name)
	}
	path := filepath.Join(d.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	mode := os.O_TRUNC
	if d.begun[name] {
		mode = os.O_APPEND
	}
	d.begun[name] = true
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(printTo(file, f), file.Close())
}
