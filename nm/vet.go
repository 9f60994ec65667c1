package nm

import (
	"errors"
	"log/slog"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/nm/label"
	"github.com/bobbin-yarn/bobbin/nm/logs"
)

// Vet reads the settings as a start does, with the same notices and errors, but opens no port, folder or connection.
func Vet(cfg *conf.Config, log *slog.Logger) error {
	_, err := readSettings(cfg)
	_, labelErr := label.New(cfg, log)
	_, servicesErr := cfg.Services()
	for _, f := range cfg.ServiceNotices() {
		log.Warn(f.Reason, "key", f.Key)
	}
	return errors.Join(err, labelErr, servicesErr, logs.Vet(cfg, log))
}
