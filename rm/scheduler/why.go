package scheduler

import "time"

// Why says what the application waits for, or "" if it asks for nothing.
func (s *Scheduler) Why(_ time.Time, a *App) string {
	switch {
	case a.stage == gated:
		return "Waiting: its queue or its user already runs as many applications as allowed."
	case a.stage == waiting:
		return "Application is added to the scheduler and is not yet activated. Queue's AM resource limit exceeded."
	case a.stage == idle || a.claim.asked == 0:
		return ""
	}
	return "Application is Activated, waiting for resources to be assigned."
}
