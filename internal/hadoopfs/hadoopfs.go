// Package hadoopfs is one interface over the file systems that Hadoop URLs
// name: HDFS by RPC or HTTP, mount tables, web servers, object stores and the
// local disk.
//
// A Pool turns a Location and an Identity into a FileSystem. Errors match
// fs.ErrNotExist, fs.ErrExist, fs.ErrPermission and errors.ErrUnsupported, and
// keep the server's own words.
package hadoopfs

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// FileSystem is one file system as one user sees it. Paths are absolute and
// slash-separated. Modes are applied exactly, with no umask. It is safe for
// concurrent use, and cheap to make.
type FileSystem interface {
	Stat(ctx context.Context, path string) (FileInfo, error)
	// List describes a folder's children, in order of name.
	List(ctx context.Context, path string) ([]FileInfo, error)
	// Open reads a file. Ending ctx interrupts the File's reads.
	Open(ctx context.Context, path string) (File, error)
	// Create writes a file that must not exist, in a folder that must. The data
	// is safe once Close has succeeded. Ending ctx interrupts the writes; Close
	// is still due.
	Create(ctx context.Context, path string, mode fs.FileMode) (io.WriteCloser, error)
	// Append is like Create, but adds to the end of an existing file.
	Append(ctx context.Context, path string) (io.WriteCloser, error)
	// MkdirAll makes a folder and its missing parents, all with the given mode.
	MkdirAll(ctx context.Context, path string, mode fs.FileMode) error
	Chmod(ctx context.Context, path string, mode fs.FileMode) error
	Chgrp(ctx context.Context, path, group string) error
	// Rename replaces whatever file is at the new path.
	Rename(ctx context.Context, from, to string) error
	// RemoveAll deletes a file or a whole folder. A missing one is no error.
	RemoveAll(ctx context.Context, path string) error
}

// File is an open file, for one goroutine at a time.
type File interface {
	io.ReadSeekCloser
	// Info describes the file as it was when opened.
	Info() FileInfo
}

// FileInfo describes a file or folder.
type FileInfo struct {
	Name    string
	Size    int64 // negative if a web server does not tell
	ModTime time.Time
	Mode    fs.FileMode
}

// IsDir reports whether the entry is a folder.
func (fi FileInfo) IsDir() bool { return fi.Mode.IsDir() }

func infoOf(fi fs.FileInfo) FileInfo {
	return FileInfo{Name: fi.Name(), Size: fi.Size(), ModTime: fi.ModTime(), Mode: fi.Mode()}
}

// Identity says on whose behalf a file system is used. The local disk is
// always used as the process's own user.
type Identity struct {
	// User is the process's own user if empty. Under Kerberos, the process acts
	// for any other as a proxy user, unless there are Credentials.
	User string
	// Credentials, if not nil, are all that the user logs in with.
	Credentials *tokens.Credentials
	// Resource says that a job has chosen the location, and only reads what is there.
	Resource bool
	// RemoteOnly says that the user must not get what only this process may read, such as its local files.
	RemoteOnly bool
}
