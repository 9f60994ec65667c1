package rm

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// SetAside moves the stored state out of the way, so that the next start is a
// first one, and says where it now is. It fails if a ResourceManager is running.
func SetAside(ctx context.Context, cfg *conf.Config, log *slog.Logger) (string, error) {
	for _, address := range conf.RMAdminAddress.Dial(cfg) {
		if conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", address); err == nil {
			_ = conn.Close()
			return "", fmt.Errorf("a ResourceManager is running at %s; stop it first", address)
		}
	}
	d := &Daemon{cfg: cfg, log: log}
	if err := d.chooseStore(); err != nil {
		return "", err
	}
	c, release, err := d.standAlone(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	return store.SetAside(ctx, c.backend)
}
