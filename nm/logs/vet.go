package logs

import (
	"log/slog"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// Vet gives the notices and the error that New would, and starts nothing.
func Vet(cfg *conf.Config, log *slog.Logger) error {
	if settingsFrom(cfg, log); !conf.LogAggregation.Get(cfg) {
		return nil
	}
	pool := hadoopfs.NewPool(cfg)
	defer pool.Close()
	_, err := openStore(cfg, pool, log)
	return err
}
