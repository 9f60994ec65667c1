package rm

import (
	"context"

	"github.com/bobbin-yarn/bobbin/internal/audit"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// audit logs the outcome of a caller's operation, and passes its error on.
func (s *services) audit(ctx context.Context, operation, target string, err error, details ...any) error {
	audit.Entry{Daemon: audit.RM, Operation: operation, Target: target, Failure: err, Details: details}.By(ctx).Log(s.log)
	return err
}

// change is commit for a client's change of an application, which goes in the audit log.
func (s *clientService) change(ctx context.Context, operation string, app ids.App, event func(*cluster.Cluster) (*cluster.Promise, error)) error {
	return s.audit(ctx, operation, "ClientRMService", s.core.commit(ctx, event), "APPID", app)
}
