package hadoopfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"path"

	"github.com/colinmarc/hdfs/v2"
)

// hdfsFS serves hdfs: URLs.
type hdfsFS struct {
	pool    *Pool
	service nameService
	who     Identity
}

// operation is a library client that lives for one call or one open file.
// Making one costs no I/O, as the connections beneath it are pooled, and it
// spares us what a long-lived client does: one call at a time, a lease renewal
// every second, and cached keys that go stale.
type operation struct {
	*hdfs.Client
	cancel context.CancelFunc
}

func (h *hdfsFS) begin(ctx context.Context) (*operation, error) {
	ctx, cancel := context.WithCancel(ctx)
	settings := h.pool.hdfs
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses:           []string{h.service.name},
		User:                cmp.Or(h.who.User, "self"), // required, but our own login speaks to the NameNode
		UseDatanodeHostname: settings.useDatanodeHostname,
		NamenodeDialFunc: func(context.Context, string, string) (net.Conn, error) {
			return &namenodeConn{call: func(request []byte) ([]byte, error) { return h.call(ctx, request) }}, nil
		},
		DatanodeDialFunc: func(_ context.Context, _, addr string) (net.Conn, error) {
			return dialDatanode(ctx, addr, settings.datanodeTimeout)
		},
	})
	if err != nil {
		cancel()
		return nil, err
	}
	return &operation{Client: client, cancel: cancel}, nil
}

// end closes every connection that the operation still has. Call it once.
func (o *operation) end() {
	o.cancel()
	_ = o.Close() // it closes only a namenodeConn
}

func (h *hdfsFS) do(ctx context.Context, verb, name string, f func(*operation) error) error {
	op, err := h.begin(ctx)
	if err == nil {
		defer op.end()
		err = f(op)
	}
	return h.describe(ctx, verb, name, err)
}

// describe names the whole URL in an error, and blames a cancelled context
// rather than the connection that it closed.
func (h *hdfsFS) describe(ctx context.Context, verb, name string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	} else if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: verb, Path: "hdfs://" + h.service.name + name, Err: err}
}

func (h *hdfsFS) Stat(ctx context.Context, name string) (info FileInfo, err error) {
	err = h.do(ctx, "stat", name, func(op *operation) error {
		fi, err := op.Stat(name)
		if err == nil {
			info = infoOf(fi)
		}
		return err
	})
	return info, err
}

func (h *hdfsFS) List(ctx context.Context, name string) (infos []FileInfo, err error) {
	err = h.do(ctx, "list", name, func(op *operation) error {
		if _, err := op.statPlain(name); err != nil {
			return err
		}
		children, err := op.ReadDir(name)
		for _, fi := range children {
			infos = append(infos, infoOf(fi))
		}
		return err
	})
	return infos, err
}

// statPlain refuses the files that the library would misread, or take to a key
// server without the user's credentials.
func (o *operation) statPlain(name string) (fs.FileInfo, error) {
	fi, err := o.Stat(name)
	if err != nil || fi.IsDir() {
		return fi, err
	}
	return fi, checkPlain(fi)
}

func checkPlain(fi fs.FileInfo) error {
	status := fi.Sys().(*hdfs.FileStatus)
	const hasCrypt = 2 // a folder has this flag, but no encryption info
	if status.GetFileEncryptionInfo() != nil || status.GetFlags()&hasCrypt != 0 {
		return unsupported("it is in an HDFS encryption zone, and encrypted files are not supported")
	}
	if status.GetEcPolicy() != nil {
		return unsupported("it is erasure-coded, and erasure-coded files are not supported")
	}
	return nil
}

func (h *hdfsFS) Open(ctx context.Context, name string) (File, error) {
	r := &hdfsReader{fs: h, ctx: ctx, name: name}
	if err := r.open(); err != nil {
		return nil, h.describe(ctx, "open", name, err)
	}
	return r, nil
}

func (h *hdfsFS) Create(ctx context.Context, name string, mode fs.FileMode) (io.WriteCloser, error) {
	return h.write(ctx, "create", name, func(op *operation) (*hdfs.FileWriter, error) {
		parent, err := op.Stat(path.Dir(name))
		if err != nil {
			return nil, err
		}
		if err := checkPlain(parent); err != nil { // a new file inherits both properties
			return nil, err
		}
		return op.CreateFile(name, h.pool.hdfs.replication, h.pool.hdfs.blockSize, rawMode(mode))
	})
}

func (h *hdfsFS) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	return h.write(ctx, "append to", name, func(op *operation) (*hdfs.FileWriter, error) {
		if _, err := op.statPlain(name); err != nil {
			return nil, err
		}
		return op.Append(name)
	})
}

func (h *hdfsFS) MkdirAll(ctx context.Context, name string, mode fs.FileMode) error {
	return h.do(ctx, "mkdir", name, func(op *operation) error { return op.MkdirAll(name, rawMode(mode)) })
}

func (h *hdfsFS) Chmod(ctx context.Context, name string, mode fs.FileMode) error {
	return h.do(ctx, "chmod", name, func(op *operation) error { return op.Chmod(name, rawMode(mode)) })
}

func (h *hdfsFS) Chgrp(ctx context.Context, name, group string) error {
	return h.do(ctx, "chgrp", name, func(op *operation) error { return op.Chown(name, "", group) })
}

func (h *hdfsFS) Rename(ctx context.Context, from, to string) error {
	return h.do(ctx, "rename", from, func(op *operation) error { return op.Rename(from, to) })
}

func (h *hdfsFS) RemoveAll(ctx context.Context, name string) error {
	return h.do(ctx, "remove", name, func(op *operation) error { return op.RemoveAll(name) })
}

// rawMode gives the Unix bits, since the library sends a mode as it is.
func rawMode(mode fs.FileMode) fs.FileMode {
	if mode&fs.ModeSticky != 0 {
		return mode.Perm() | 0o1000
	}
	return mode.Perm()
}
