package hadoopfs

import (
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"sync"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

// Pool hands out file systems, and keeps their idle connections for a few
// seconds. An idle Pool runs nothing.
type Pool struct {
	cfg       *conf.Config
	defaultFS Location
	ownLogin  lazy[hadooprpc.ClientOptions]

	sessions     sessions
	active       sync.Map        // name service → *atomic.Int32, the NameNode that answered last
	clusterHTTP  *http.Transport // to Hadoop's own servers, which ssl-client.xml's authorities vouch for
	resourceHTTP *http.Transport
	s3Buckets    s3Buckets
	gsAccess     lazy[gsAccess]
}

// NewPool returns a Pool on cfg's settings, and with the login of cfg's process.
func NewPool(cfg *conf.Config) *Pool {
	p := &Pool{cfg: cfg, defaultFS: ParseLocation(conf.DefaultFS.Get(cfg)), clusterHTTP: newGuardedTransport(), resourceHTTP: newGuardedTransport()}
	p.resourceHTTP.Proxy = http.ProxyFromEnvironment
	secrets.DialTLS(p.clusterHTTP, cfg)
	return p
}

// Close drops the idle connections to NameNodes. Operations under way end with their contexts.
func (p *Pool) Close() { p.sessions.close() }

// Qualify parses a URL or path, and completes it from the default file system.
// A relative path is accepted on the local disk only.
func (p *Pool) Qualify(url string) (Location, error) {
	l := p.complete(ParseLocation(url))
	if l.Scheme == "file" {
		abs, err := filepath.Abs(l.Path)
		return Location{Scheme: l.Scheme, Path: abs}, err
	}
	if !path.IsAbs(l.Path) {
		return Location{}, fmt.Errorf("%q is not an absolute path", url)
	}
	return l, nil
}

func (p *Pool) complete(l Location) Location {
	if l.Scheme == "" {
		l.Scheme = p.defaultFS.Scheme
	}
	if l.Authority == "" && l.Scheme == p.defaultFS.Scheme {
		l.Authority = p.defaultFS.Authority
	}
	return l
}

// FileSystem returns the file system that holds l, acting as who. It makes no
// connection.
func (p *Pool) FileSystem(l Location, who Identity) (FileSystem, error) {
	if l = p.complete(l); p.isView(l) {
		return p.newView(l, who)
	}
	return p.direct(l, who)
}

// CheckWritable reports what in the settings keeps files from being made at l. It makes no connection.
func (p *Pool) CheckWritable(l Location) error {
	files, err := p.FileSystem(l, Identity{})
	if view, ok := files.(*viewFS); ok && err == nil {
		if l, err = view.target(l.Path); err == nil {
			files, err = p.direct(l, Identity{})
		}
	}
	if web, ok := files.(*httpFS); ok {
		return web.reason()
	}
	return err
}

// direct returns a file system that is no mount table.
func (p *Pool) direct(l Location, who Identity) (FileSystem, error) {
	switch l.Scheme {
	case "file":
		return localFS{}, nil
	case "hdfs":
		return p.newHDFS(l, who)
	case "webhdfs", "swebhdfs":
		return p.newWebHDFS(l, who)
	case "http", "https":
		return p.newHTTP(l), nil
	case "s3a", "s3", "gs":
		return p.newObjectFS(l, who)
	}
	return nil, unsupported(fmt.Sprintf("the file system scheme %q is not supported (hdfs, viewfs, webhdfs, swebhdfs, http, https, s3a, s3, gs and file are)", l.Scheme))
}
