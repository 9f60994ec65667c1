package hadoopfs

import (
	"context"
	"errors"
	"io/fs"
)

// ReplaceFile writes data to draft and renames that to name, so that a reader finds the old content
// or the new. Both folders must exist. A draft that an earlier try has left is deleted.
func ReplaceFile(ctx context.Context, files FileSystem, name, draft string, data []byte, mode fs.FileMode) error {
	if err := files.RemoveAll(ctx, draft); err != nil {
		return err
	}
	file, err := files.Create(ctx, draft, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return files.Rename(ctx, draft, name)
}
