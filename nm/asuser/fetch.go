package asuser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Fetcher returns the localizer.Fetcher that writes and unpacks as the job's
// user. That user's worker also reads a source on the local disk. A remote one
// is read here, with the job's tokens, where connections are already open.
func (e *Executor) Fetcher(pool *hadoopfs.Pool) localizer.Fetcher { return fetcher{e, pool} }

type fetcher struct {
	*Executor
	pool *hadoopfs.Pool
}

func (f fetcher) Remove(user, dir string) error { return f.Delete(user, dir) }

func (f fetcher) Fetch(ctx context.Context, job localizer.Job) (int64, error) {
	if job.Visibility == pb.LocalResourceVisibility_PUBLIC {
		return localizer.NewFetcher(f.pool).Fetch(ctx, job)
	}
	user, who := job.As.User, job.As
	args, missing, err := f.runArgs(user, []string{filepath.Join(job.LocalDir, job.Cache[0].Name, job.Cache[1].Name)})
	if missing {
		_, err = f.helper.run(args...)
	}
	if err != nil {
		return 0, err
	}
	var files localizer.Files
	if source := f.pool.Resolve(job.Source); source.Scheme == "file" {
		job.Source = source
	} else {
		who.RemoteOnly = true
		if files, err = f.pool.FileSystem(job.Source, who); err != nil {
			return 0, err
		}
	}
	job.As = hadoopfs.Identity{}
	name, _ := f.unixUser(user) // runArgs has passed it
	out, err := f.call(ctx, name, order{Fetch: &fetchOrder{job, files != nil}}, files)
	return max(0, out.Size), err
}

// serveQuestions answers a worker until it gives the outcome of its order.
func serveQuestions(ctx context.Context, conn io.ReadWriter, files localizer.Files) (outcome, error) {
	for {
		r, err := readReport(conn)
		if err != nil || r.Question == "" {
			return r.outcome, err
		}
		if files == nil {
			return outcome{}, errors.New("it asked about a file where it had nothing to fetch")
		}
		// A worker that takes no more has given up, and its next report says why.
		_ = reply(ctx, conn, files, r)
	}
}

func reply(ctx context.Context, conn io.Writer, files localizer.Files, r report) error {
	switch r.Question {
	case askStat:
		info, err := files.Stat(ctx, r.Path)
		return send(conn, answer{errorText(err), []hadoopfs.FileInfo{info}})
	case askList:
		infos, err := files.List(ctx, r.Path)
		return send(conn, answer{errorText(err), infos})
	case askOpen:
		file, err := files.Open(ctx, r.Path)
		if err != nil {
			return send(conn, answer{Error: errorText(err)})
		}
		defer file.Close()
		return sendFile(conn, file)
	}
	return send(conn, answer{Error: fmt.Sprintf("%q is not a question", r.Question)})
}

const contentFrame = 256 << 10

func sendFile(conn io.Writer, file hadoopfs.File) error {
	err := send(conn, answer{Files: []hadoopfs.FileInfo{file.Info()}})
	buffer := make([]byte, min(max(file.Info().Size, 4<<10), contentFrame))
	var readErr error
	for err == nil && readErr == nil {
		n := 0
		for n < len(buffer) && readErr == nil { // io.ReadFull would hide the source's own ErrUnexpectedEOF
			var more int
			more, readErr = file.Read(buffer[n:])
			n += more
		}
		if n > 0 {
			err = writeFrame(conn, buffer[:n])
		}
	}
	if readErr == io.EOF { //nolint:errorlint // a wrapped EOF is a source that broke off
		readErr = nil
	}
	if err != nil {
		return err
	}
	return errors.Join(writeFrame(conn, nil), send(conn, answer{Error: errorText(readErr)}))
}
