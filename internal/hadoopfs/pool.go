package hadoopfs

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
)

// Pool hands out file systems, and keeps their idle connections for a few
// seconds. An idle Pool runs nothing.
type Pool struct {
	cfg       *conf.Config
	defaultFS Location
	hdfs      hdfsSettings
	login     hadooprpc.ClientOptions // as the process's own user
	conns     connPool
	active    sync.Map // name service → *atomic.Int32, the NameNode that answered last
}

// NewPool reads the default file system and HDFS's client settings from cfg.
func NewPool(cfg *conf.Config) *Pool {
	p := &Pool{cfg: cfg, defaultFS: ParseLocation(conf.DefaultFS.Get(cfg)), hdfs: hdfsSettingsFrom(cfg), login: auth.ClientOptions(cfg)}
	p.conns.maxIdle = conf.IPCMaxIdleTime.Get(cfg)
	return p
}

// Close drops the idle connections. Operations under way end with their contexts.
func (p *Pool) Close() { p.conns.close() }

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
	switch l = p.complete(l); l.Scheme {
	case "file":
		return localFS{}, nil
	case "hdfs":
		service, err := p.nameService(l.Authority)
		if err != nil {
			return nil, err
		}
		return &hdfsFS{pool: p, service: service, who: who}, nil
	default:
		return nil, unsupported(fmt.Sprintf("the file system scheme %q is not supported (hdfs and file are)", l.Scheme))
	}
}

func (p *Pool) activeIndex(service string) *atomic.Int32 {
	index, _ := p.active.LoadOrStore(service, new(atomic.Int32))
	return index.(*atomic.Int32)
}

// unsupported is an error that matches errors.ErrUnsupported.
type unsupported string

func (e unsupported) Error() string        { return string(e) }
func (e unsupported) Is(target error) bool { return target == errors.ErrUnsupported }
