package nm

import (
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// retries applies a launch context's policy for running a failed command again.
type retries struct {
	policy *pb.ContainerRetryContext
	used   int32
	recent []time.Time // kept only where failures stop counting after a while
}

const retryForever = -1

// take reports whether a command that just ended may run again, and counts the retry.
func (r *retries) take(end ending, now time.Time) bool {
	if end.status == 0 || end.signalled() || !r.covers(end.status) {
		return false
	}
	if r.policy.GetMaxRetries() == retryForever {
		return true
	}
	window := r.policy.GetFailuresValidityInterval()
	if window > 0 {
		r.recent = slices.DeleteFunc(r.recent, func(t time.Time) bool { return now.Sub(t).Milliseconds() > window })
		r.used = int32(len(r.recent))
	}
	if r.used >= r.policy.GetMaxRetries() {
		return false
	}
	if r.used++; window > 0 {
		r.recent = append(r.recent, now)
	}
	return true
}

func (r *retries) covers(status int32) bool {
	switch r.policy.GetRetryPolicy() {
	case pb.ContainerRetryPolicy_RETRY_ON_ALL_ERRORS:
		return true
	case pb.ContainerRetryPolicy_RETRY_ON_SPECIFIC_ERROR_CODES:
		return slices.Contains(r.policy.GetErrorCodes(), status)
	default:
		return false
	}
}

func (r *retries) pause(least time.Duration) time.Duration {
	return max(least, time.Duration(r.policy.GetRetryInterval())*time.Millisecond)
}
