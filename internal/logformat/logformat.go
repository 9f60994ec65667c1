// Package logformat is the form that containers' logs take once aggregated:
// the folders they lie in, and Hadoop's two file formats, TFile and IFile.
// NodeManagers write through an Uploader; readers call Store.Find. Both stream,
// in memory that does not grow with the size of a log.
package logformat

import (
	"io"
	"iter"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/javaio"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// Log is one log file of a container or, where logs roll, one piece of it.
type Log struct {
	Container ids.Container
	Name      string
	Size      int64
	Modified  time.Time // TFile keeps none, so readers get the time of the upload
	// Content has Size bytes. It is valid until the next Log is asked for.
	Content io.Reader
}

// Logs is what an upload writes, grouped by container. An error ends it.
type Logs = iter.Seq2[Log, error]

// Header is what an aggregated file says of its application. Hadoop's history
// server checks the ACLs before it shows a log.
type Header struct {
	App  ids.App
	Node ids.Node
	User string
	ACLs map[string]string // by "VIEW_APP" and "MODIFY_APP"
}

// acls yields the ACLs in a fixed order. One too long for the formats is left
// out, which admits fewer readers, never more.
func (h Header) acls(yield func(access, acl string) bool) {
	for _, access := range []string{"VIEW_APP", "MODIFY_APP"} {
		if acl, ok := h.ACLs[access]; ok && len(acl) <= javaio.MaxUTF && !yield(access, acl) {
			return
		}
	}
}

// exactly gives size bytes of r, and an error if r has fewer.
type exactly struct {
	r    io.Reader
	size int64
}

func (e *exactly) Read(p []byte) (int, error) {
	if e.size <= 0 {
		return 0, io.EOF
	}
	n, err := e.r.Read(p[:min(int64(len(p)), e.size)])
	if e.size -= int64(n); e.size == 0 && err == io.EOF {
		return n, err
	}
	return n, javaio.NoEOF(err)
}
