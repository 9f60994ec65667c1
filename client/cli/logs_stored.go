package cli

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/logformat"
)

// withNodeFiles calls use with the aggregated files of the wanted nodes.
func (r *logReader) withNodeFiles(use func([]logformat.NodeFile) error) error {
	pool := hadoopfs.NewPool(r.cfg)
	defer pool.Close()
	store, err := logformat.NewStore(r.cfg, pool)
	if err != nil {
		return err
	}
	files, err := store.Find(r.ctx, hadoopfs.Identity{User: r.login.User}, r.app, r.owner)
	if errors.Is(err, fs.ErrNotExist) {
		r.warn("%v\nLog aggregation has not completed or is not enabled.", err)
	} else if err != nil {
		return err
	}
	return use(slices.DeleteFunc(files, func(f logformat.NodeFile) bool { return r.node != "" && !f.OfNode(r.node) }))
}

func (r *logReader) aggregatedNodes() (names []string, _ error) {
	err := r.withNodeFiles(func(files []logformat.NodeFile) error {
		for _, f := range files {
			names = append(names, f.Name)
		}
		return nil
	})
	return names, err
}

// walkAggregated is walk for the aggregated store. One node's damaged file
// does not hide the other nodes' logs, but is reported at the end.
func (r *logReader) walkAggregated(visit func(logFile) error) error {
	return r.withNodeFiles(func(files []logformat.NodeFile) error {
		var damage []error
		for _, f := range files {
			err := f.Read(r.ctx, r.wantsContainer, func(l logformat.Log) error {
				return visit(logFile{
					Container: l.Container.String(), Node: f.Name, Name: l.Name, Size: l.Size,
					Modified: timeText(l.Modified.UnixMilli()), Aggregated: true, stored: l.Content,
				})
			})
			if _, reported := errors.AsType[statusError](err); reported || r.ctx.Err() != nil || r.out.Flush() != nil {
				return err
			}
			damage = append(damage, err)
		}
		return errors.Join(damage...)
	})
}
