package hadoopfs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// lendsCredentials reports whether who may reach l with the process's own credentials.
//
// An object store knows nothing of the cluster's users, so a job that had the node fetch for it would
// read all that the node can, other users' logs included. That is harmless only where containers run
// as the node's user and could take its credentials anyway, or where the operator has shared a folder.
func (p *Pool) lendsCredentials(l Location, who Identity) bool {
	if !who.Resource || !p.Secure() && conf.NMExecutor.Get(p.cfg) != conf.LinuxExecutor {
		return true
	}
	store := func(l Location) string { return strings.TrimSuffix(l.Scheme, "a") + ":" + l.Authority } // s3a is s3
	return slices.ContainsFunc(conf.SharedObjects.Get(p.cfg), func(url string) bool {
		shared := ParseLocation(url)
		return url == "*" || store(shared) == store(l) && strings.HasPrefix(folderKey(l.Path), folderKey(shared.Path))
	})
}

// explainUnlent says why a request was not made with the process's credentials, if it is refused.
func explainUnlent(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; the node uses its own credentials for a job only in the folders of %s", err, conf.SharedObjects.Name())
	}
	return err
}

func (p *Pool) newObjectFS(l Location, who Identity) (_ FileSystem, err error) {
	o := &objectFS{root: Location{Scheme: l.Scheme, Authority: l.Authority}, retry: p.readRetry()}
	if who.Resource {
		o.resource = l.Path
	}
	switch lent := p.lendsCredentials(l, who); {
	case l.Authority == "" || strings.ContainsAny(l.Authority, "@:"):
		return nil, fmt.Errorf("the host of a %s: URL must be a bucket's name", l.Scheme)
	case l.Scheme == "gs":
		if o.fileMode, err = gsMode(p.cfg); err == nil {
			o.dirMode = o.fileMode
			o.bucket, err = p.newGSBucket(l.Authority, lent)
		}
	default:
		o.fileMode, o.dirMode = 0o666, 0o777
		o.bucket, err = p.newS3Bucket(l.Authority, who, lent)
	}
	return o, err
}
