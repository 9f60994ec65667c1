package hadoopfs

import (
	"context"
	"io"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

const maxSecretStore = 16 << 20

func init() { secrets.ReadRemote = readSecretStore }

// readSecretStore reads a credential provider's file with the process's own login.
func readSecretStore(cfg *conf.Config, url string) ([]byte, error) {
	pool, l := NewPool(cfg), ParseLocation(url)
	defer pool.Close()
	files, err := pool.FileSystem(l, Identity{})
	if err != nil {
		return nil, err
	}
	file, err := files.Open(context.Background(), l.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSecretStore))
}
