package hadoopfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// webHDFS serves webhdfs: and swebhdfs: URLs, on a NameNode or an HttpFS gateway.
type webHDFS struct {
	webService
	root Location
}

func (p *Pool) newWebHDFS(l Location, who Identity) (*webHDFS, error) {
	scheme, kind, key, port := "http", webHDFSTokenKind, conf.HDFSWebAddress, "9870"
	if l.Scheme == "swebhdfs" {
		scheme, kind, key, port = "https", swebHDFSTokenKind, conf.HDFSSecureWebAddress, "9871"
	}
	s, err := p.nameService(l, key, port)
	return &webHDFS{root: Location{Scheme: l.Scheme, Authority: s.name}, webService: webService{
		pool: p, service: s, who: who, scheme: scheme, prefix: "/webhdfs/v1", timeout: conf.WebHDFSTimeout.Get(p.cfg),
		tokenKind: kind, tokenServices: []string{"ha-" + l.Scheme + ":" + s.name}, doAs: "doas",
	}}, err
}

// operation takes its parameters as names and values in turn.
func operation(method, op, name string, parameters ...string) webRequest {
	req := webRequest{method: method, path: name, query: url.Values{"op": {op}}}
	for i := 0; i < len(parameters); i += 2 {
		req.query.Set(parameters[i], parameters[i+1])
	}
	return req
}

func octal(mode fs.FileMode) string { return strconv.FormatUint(uint64(bitsOf(mode)), 8) }

type webStatus struct {
	PathSuffix, Type, Permission     string
	Length, ModificationTime, FileID int64
}

func (s webStatus) info(name string) FileInfo {
	bits, _ := strconv.ParseUint(s.Permission, 8, 16) // an unreadable one grants nothing
	return FileInfo{Name: name, Size: s.Length, ModTime: time.UnixMilli(s.ModificationTime), Mode: modeOf(uint32(bits), s.Type == "DIRECTORY")}
}

func (w *webHDFS) status(ctx context.Context, name string) (webStatus, error) {
	var reply struct{ FileStatus webStatus }
	err := w.call(ctx, operation(http.MethodGet, "GETFILESTATUS", name), &reply)
	return reply.FileStatus, err
}

func (w *webHDFS) Stat(ctx context.Context, name string) (FileInfo, error) {
	status, err := w.status(ctx, name)
	return status.info(path.Base(name)), w.root.describe(ctx, "stat", name, err)
}

func (w *webHDFS) List(ctx context.Context, name string) (infos []FileInfo, _ error) {
	var reply struct {
		FileStatuses struct{ FileStatus []webStatus }
	}
	err := w.call(ctx, operation(http.MethodGet, "LISTSTATUS", name), &reply)
	for _, status := range reply.FileStatuses.FileStatus {
		if err == nil {
			var info FileInfo
			info, err = childInfo(status.info(status.PathSuffix))
			infos = append(infos, info)
		}
	}
	if err != nil {
		return nil, w.root.describe(ctx, "list", name, err)
	}
	return infos, nil
}

func (w *webHDFS) Open(ctx context.Context, name string) (File, error) {
	first, err := w.status(ctx, name)
	if err == nil && first.Type != "FILE" {
		err = errNotRegular
	}
	if err != nil {
		return nil, w.root.describe(ctx, "open", name, err)
	}
	var last string // the DataNode
	open := func(offset int64, failed bool) (io.ReadCloser, error) {
		req := operation(http.MethodGet, "OPEN", name, "offset", strconv.FormatInt(offset, 10))
		excluded := failed && last != ""
		if excluded {
			req.query.Set("excludedatanodes", last)
		}
		body, node, err := w.openStream(ctx, req)
		if last = node; err != nil {
			if excluded && node == "" { // there may be no other
				err = transient{err}
			}
			return nil, err
		}
		now, err := w.status(ctx, name)
		if err == nil && (now.FileID != first.FileID || now.ModificationTime != first.ModificationTime) {
			err = errChanged
		}
		if err != nil {
			return nil, errors.Join(err, body.Close())
		}
		return body, nil
	}
	return &remoteFile{ctx: ctx, at: w.root.Join(name), info: first.info(path.Base(name)), retry: w.pool.readRetry(), open: open}, nil
}

// openStream returns a file's bytes, and the host that the NameNode has sent us to, if any.
func (w *webHDFS) openStream(ctx context.Context, req webRequest) (body io.ReadCloser, host string, _ error) {
	var resp *http.Response
	if err := w.send(ctx, req, func(r *http.Response) error { resp = r; return nil }); err != nil {
		return nil, "", err
	}
	if resp.StatusCode == http.StatusOK { // a gateway serves them itself
		return resp.Body, "", nil
	}
	next, err := redirection(resp)
	if err != nil {
		return nil, "", err
	}
	if resp, err = w.follow(ctx, req.method, next, nil); err != nil {
		return nil, next.Hostname(), err
	}
	return resp.Body, next.Hostname(), nil
}

// follow makes the request that a redirection asks for. Its address carries the login.
func (w *webHDFS) follow(ctx context.Context, method string, address *url.URL, body io.Reader) (*http.Response, error) {
	if w.scheme == "https" && address.Scheme != "https" {
		return nil, errors.New("the NameNode redirects from HTTPS to " + address.Scheme)
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header = http.Header{"Content-Type": {"application/octet-stream"}, csrfHeader: {`""`}}
	resp, err := roundTrip(patient{w.pool.clusterHTTP, w.timeout}, req)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.Join(errors.New(address.Host+" redirects again"), resp.Body.Close())
	}
	return resp, refusal(err)
}

func (w *webHDFS) Create(ctx context.Context, name string, mode fs.FileMode) (io.WriteCloser, error) {
	cfg := w.pool.cfg
	req := operation(http.MethodPut, "CREATE", name, "permission", octal(mode), "overwrite", "false", "createparent", "false",
		"createflag", "create,should_replicate", "replication", strconv.Itoa(conf.HDFSReplication.Get(cfg)),
		"blocksize", strconv.FormatInt(conf.HDFSBlockSize.Get(cfg), 10))
	return w.write(ctx, "create", req)
}

func (w *webHDFS) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	return w.write(ctx, "append to", operation(http.MethodPost, "APPEND", name))
}

// write streams to the DataNode that the NameNode names. It is that node which opens the file, so a
// refusal shows only in a Write or in Close.
func (w *webHDFS) write(ctx context.Context, verb string, req webRequest) (io.WriteCloser, error) {
	var next *url.URL
	err := w.send(ctx, req, func(resp *http.Response) (err error) {
		next, err = redirection(resp)
		return err
	})
	if err != nil {
		return nil, w.root.describe(ctx, verb, req.path, err)
	}
	return newUpload(func(content io.Reader) error {
		resp, err := w.follow(ctx, req.method, next, content)
		if err == nil {
			err = resp.Body.Close()
		}
		return w.root.describe(ctx, verb, req.path, err)
	}), nil
}

func (w *webHDFS) change(ctx context.Context, verb string, req webRequest) error {
	return w.root.describe(ctx, verb, req.path, w.call(ctx, req, nil))
}

func (w *webHDFS) MkdirAll(ctx context.Context, name string, mode fs.FileMode) error {
	return w.change(ctx, "mkdir", operation(http.MethodPut, "MKDIRS", name, "permission", octal(mode)))
}

func (w *webHDFS) Chmod(ctx context.Context, name string, mode fs.FileMode) error {
	return w.change(ctx, "chmod", operation(http.MethodPut, "SETPERMISSION", name, "permission", octal(mode)))
}

func (w *webHDFS) Chgrp(ctx context.Context, name, group string) error {
	return w.change(ctx, "chgrp", operation(http.MethodPut, "SETOWNER", name, "group", group))
}

func (w *webHDFS) Rename(ctx context.Context, from, to string) error {
	err := w.send(ctx, operation(http.MethodPut, "RENAME", from, "destination", to, "renameoptions", "OVERWRITE"), func(resp *http.Response) error {
		defer resp.Body.Close()
		if reply, _ := io.ReadAll(io.LimitReader(resp.Body, 64)); bytes.Contains(reply, []byte("false")) { // a gateway knows no options
			return errors.New("the server refused")
		}
		return nil
	})
	return w.root.describe(ctx, "rename", from, err)
}

func (w *webHDFS) RemoveAll(ctx context.Context, name string) error {
	return w.change(ctx, "remove", operation(http.MethodDelete, "DELETE", name, "recursive", "true"))
}

func (w *webHDFS) addTokens(ctx context.Context, renewer string, c *tokens.Credentials) error {
	service, err := w.pool.tokenService(ctx, w.root.Scheme, w.service)
	if err != nil {
		return err
	}
	return addToken(c, service, service, func() (*pb.Token, error) { return w.getToken(ctx, renewer) })
}
