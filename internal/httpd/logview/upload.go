package logview

import (
	"context"
	"io/fs"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/logformat"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// An Upload says where among the aggregated logs a container's are, as far as that is known.
type Upload struct {
	Container ids.Container
	Owner     string // "" to look in every user's folder that Reader may enter
	Reader    string // as whom to read
	Node      string // "" to look in every node's file
}

// In returns the logs in a store, which it opens only if they are needed.
func (u Upload) In(open func() (*logformat.Store, error)) Aggregated {
	return func(ctx context.Context, visit func(logformat.Log) error) error {
		if strings.Contains(u.Owner, "/") || u.Owner == "." || u.Owner == ".." { // it names a folder, and may come from an address
			return fs.ErrNotExist
		}
		store, err := open()
		if err != nil {
			return err
		}
		files, err := store.Find(ctx, store.Viewer(u.Reader), u.Container.App(), u.Owner)
		for _, f := range files {
			if err == nil && (u.Node == "" || f.OfNode(u.Node)) {
				err = f.Read(ctx, func(id ids.Container) bool { return id == u.Container }, visit)
			}
		}
		return err
	}
}
