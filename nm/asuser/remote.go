package asuser

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// remoteFiles is a worker's view of a file system that the NodeManager reads for it.
type remoteFiles struct {
	questions io.Writer
	frames    <-chan []byte
	open      *remoteFile // the last one, whose content may not all have been read
}

func (r *remoteFiles) ask(q question, path string) ([]hadoopfs.FileInfo, error) {
	if r.open != nil {
		_, _ = io.Copy(io.Discard, r.open) // its reader has heard of any failure that it cared for
	}
	if err := send(r.questions, report{Question: q, Path: path}); err != nil {
		return nil, err
	}
	return r.nextAnswer()
}

func (r *remoteFiles) nextAnswer() ([]hadoopfs.FileInfo, error) {
	frame, ok := <-r.frames
	if !ok {
		return nil, context.Canceled
	}
	var a answer
	if err := json.Unmarshal(frame, &a); err != nil || a.Error == "" {
		return a.Files, err
	}
	return nil, errors.New(a.Error)
}

func (r *remoteFiles) Stat(_ context.Context, path string) (hadoopfs.FileInfo, error) {
	infos, err := r.ask(askStat, path)
	if err != nil {
		return hadoopfs.FileInfo{}, err
	}
	return infos[0], nil
}

func (r *remoteFiles) List(_ context.Context, path string) ([]hadoopfs.FileInfo, error) {
	return r.ask(askList, path)
}

func (r *remoteFiles) Open(_ context.Context, path string) (hadoopfs.File, error) {
	infos, err := r.ask(askOpen, path)
	if err != nil {
		return nil, err
	}
	r.open = &remoteFile{from: r, info: infos[0]}
	return r.open, nil
}

type remoteFile struct {
	from   *remoteFiles
	info   hadoopfs.FileInfo
	unread []byte
	end    error
}

func (f *remoteFile) Info() hadoopfs.FileInfo { return f.info }

func (f *remoteFile) Close() error { return nil }

func (f *remoteFile) Seek(int64, int) (int64, error) { return 0, errors.ErrUnsupported }

func (f *remoteFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.end == nil {
		if f.unread = <-f.from.frames; len(f.unread) == 0 {
			if _, f.end = f.from.nextAnswer(); f.end == nil {
				f.end = io.EOF
			}
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, f.end
}
