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
	return errors.Join(err, labelErr, logs.Vet(cfg, log))
}
