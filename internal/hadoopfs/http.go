package hadoopfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

// httpFS serves http: and https: URLs. As in Hadoop, every path is a file of unknown size that
// anyone may read, and was last changed at time 0. Requests carry no credentials.
type httpFS struct {
	readOnly
	pool *Pool
	root Location
}

func (p *Pool) newHTTP(l Location) *httpFS {
	root := Location{Scheme: l.Scheme, Authority: l.Authority}
	return &httpFS{readOnly: readOnly{root}, pool: p, root: root}
}

// Stat asks nothing. A path's parents need not exist, so all are open to others.
func (h *httpFS) Stat(_ context.Context, name string) (FileInfo, error) {
	return FileInfo{Name: path.Base(name), Size: -1, ModTime: time.UnixMilli(0), Mode: 0o555}, nil
}

func (h *httpFS) Open(ctx context.Context, name string) (File, error) {
	d := &download{fs: h, ctx: ctx, address: url.URL{Scheme: h.root.Scheme, Host: h.root.Authority, Path: name}}
	f := &remoteFile{ctx: ctx, at: h.root.Join(name), retry: h.pool.readRetry(), open: d.resume}
	var resp *http.Response
	if err := f.retry.repeat(ctx, func() (err error) { resp, err = d.get(0); return err }); err != nil {
		return nil, h.root.describe(ctx, "open", name, err)
	}
	d.size, d.version = resp.ContentLength, versionOf(resp)
	f.info, _ = h.Stat(ctx, name)
	f.info.Size, f.stream = d.size, resp.Body
	if d.version == "" {
		d.seen = sha256.New()
		f.stream = readCloser{io.TeeReader(resp.Body, d.seen), resp.Body}
	}
	return f, nil
}

// download is one version of a file on a web server.
type download struct {
	fs      *httpFS
	ctx     context.Context
	address url.URL
	size    int64
	version string
	seen    hash.Hash // of what was read, if there is no version
}

// versionOf returns what tells a reply's content from another's, or "".
func versionOf(resp *http.Response) string {
	return cmp.Or(resp.Header.Get("ETag"), resp.Header.Get("Last-Modified"))
}

func (d *download) resume(offset int64, _ bool) (io.ReadCloser, error) {
	if d.version == "" {
		return d.restart(offset)
	}
	resp, err := d.get(offset)
	if err != nil {
		return nil, err
	}
	if versionOf(resp) != d.version || resp.StatusCode != http.StatusPartialContent && resp.ContentLength != d.size {
		return nil, errors.Join(errChanged, resp.Body.Close())
	}
	return bodyFrom(offset, resp.Header.Get("Content-Range"), resp.Body)
}

// restart is for a server that tells no version. It reads from the start, and checks that nothing has changed up to offset.
func (d *download) restart(offset int64) (io.ReadCloser, error) {
	resp, err := d.get(0)
	if err != nil {
		return nil, err
	}
	again := sha256.New()
	if _, err = io.CopyN(again, resp.Body, offset); err != nil {
		err = transient{err}
	} else if resp.ContentLength != d.size || !bytes.Equal(again.Sum(nil), d.seen.Sum(nil)) {
		err = errChanged
	}
	if err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	return readCloser{io.TeeReader(resp.Body, d.seen), resp.Body}, nil
}

func (d *download) get(offset int64) (*http.Response, error) {
	const maxRedirections = 20
	transport := d.fs.pool.resourceHTTP
	address := &d.address
	for range maxRedirections {
		if err := d.fs.pool.checkWebHost(address.Hostname()); err != nil {
			return nil, err
		}
		req, err := http.NewRequestWithContext(d.ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, withoutURL(err)
		}
		maps.Copy(req.Header, rangeFrom(offset))
		resp, err := roundTrip(patient{transport, conf.HDFSSocketTimeout.Get(d.fs.pool.cfg)}, req)
		if err != nil || resp.StatusCode < http.StatusMultipleChoices {
			return resp, err
		}
		if address, err = redirection(resp); err != nil {
			return nil, err
		}
		if req.URL.Scheme == "https" && address.Scheme != "https" {
			return nil, errors.New(req.URL.Host + " redirects from HTTPS to " + address.Scheme)
		}
	}
	return nil, errors.New("too many redirections")
}

// checkWebHost applies the operator's list of the hosts that jobs may have the node fetch from.
func (p *Pool) checkWebHost(host string) error {
	for _, pattern := range conf.WebHosts.Get(p.cfg) {
		if ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host)); ok {
			return nil
		}
	}
	return denied(fmt.Sprintf("the host %s is not in %s", host, conf.WebHosts.Name()))
}

// readOnly refuses all but Stat and Open.
type readOnly struct{ root Location }

func (r readOnly) refuse(ctx context.Context, verb, name string) error {
	return r.root.describe(ctx, verb, name, r.reason())
}

func (r readOnly) reason() error {
	return unsupported("over " + r.root.Scheme + ", files can only be read")
}

func (r readOnly) List(ctx context.Context, name string) ([]FileInfo, error) {
	return nil, r.refuse(ctx, "list", name)
}

func (r readOnly) Create(ctx context.Context, name string, _ fs.FileMode) (io.WriteCloser, error) {
	return nil, r.refuse(ctx, "create", name)
}

func (r readOnly) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	return nil, r.refuse(ctx, "append to", name)
}

func (r readOnly) MkdirAll(ctx context.Context, name string, _ fs.FileMode) error {
	return r.refuse(ctx, "mkdir", name)
}

func (r readOnly) Chmod(ctx context.Context, name string, _ fs.FileMode) error {
	return r.refuse(ctx, "chmod", name)
}

func (r readOnly) Chgrp(ctx context.Context, name, _ string) error {
	return r.refuse(ctx, "chgrp", name)
}

func (r readOnly) Rename(ctx context.Context, from, _ string) error {
	return r.refuse(ctx, "rename", from)
}

func (r readOnly) RemoveAll(ctx context.Context, name string) error {
	return r.refuse(ctx, "remove", name)
}
