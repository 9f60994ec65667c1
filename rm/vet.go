package rm

import (
	"errors"
	"log/slog"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/rm/ha"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Vet reads the settings as a start does, with the same notices and errors, but opens no port,
// store or connection. It returns the queues if they at least could be read.
func Vet(cfg *conf.Config, log *slog.Logger) (queues *queueconf.Tree, err error) {
	s, err := readSettings(cfg, log)
	if s != nil {
		queues = s.queues
	}
	return queues, errors.Join(err, (&Daemon{cfg: cfg}).chooseStore(), ha.Vet(cfg))
}
