package queues

import (
	"regexp"
	"slices"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// limitPatterns finds each kind of limit in Bobbin's account of why an application waits.
var limitPatterns = map[string]*regexp.Regexp{
	"queue maximum":        regexp.MustCompile(`maximum-capacity|<maxResources>`),
	"user limit factor":    regexp.MustCompile(`user-limit-factor`),
	"user limit percent":   regexp.MustCompile(`minimum-user-limit-percent`),
	"queue's master share": regexp.MustCompile(`Queue's AM resource limit`),
	"user's master share":  regexp.MustCompile(`User's AM resource limit`),
	"queue's running apps": regexp.MustCompile(`queue \S+ runs \d+`),
	"user's running apps":  regexp.MustCompile(`user \S+ runs \d+`),
	"accepted apps":        regexp.MustCompile(`already has \d+ applications`),
	"full cluster":         regexp.MustCompile(`has the room|has no room`),
	"cores":                regexp.MustCompile(`not enough vcores`),
}

// The limits that each scheduler has.
var (
	commonLimits   = []string{"queue maximum", "queue's master share", "queue's running apps", "user's running apps", "full cluster", "cores"}
	capacityLimits = slices.Concat(commonLimits, []string{"user limit factor", "user limit percent", "user's master share", "accepted apps"})
)

// noteLimits adds the kinds of limit that hold an application back now.
func (r *rig) noteLimits(bound map[string]bool) {
	if r.preempted > 0 {
		bound["preemption"] = true
	}
	reports, err := r.client.Applications(r.ctx, &pb.GetApplicationsRequest{})
	harness.Check(r.t, err)
	for _, report := range reports {
		for limit, pattern := range limitPatterns {
			if pattern.MatchString(report.GetDiagnostics()) {
				bound[limit] = true
			}
		}
	}
}
