package queueconf

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/internal/auth"
)

// MaySubmit reports whether the submit ACL of the queue or of one above it names the user.
func (q *Queue) MaySubmit(u auth.User) bool {
	return q != nil && (q.SubmitACL.Allows(u) || q.Parent.MaySubmit(u))
}

// MayAdminister is like MaySubmit, for the administrators' ACL.
func (q *Queue) MayAdminister(u auth.User) bool {
	return q != nil && (q.AdminACL.Allows(u) || q.Parent.MayAdminister(u))
}

// PriorityACL says how high some users may set their applications' priority.
type PriorityACL struct {
	Who          auth.ACL
	Max, Default int32
}

// MayPrioritize reports whether the user may give an application that priority.
func (q *Queue) MayPrioritize(u auth.User, priority int32) bool {
	for _, acl := range q.PriorityACLs {
		if priority <= acl.Max && acl.Who.Allows(u) {
			return true
		}
	}
	return len(q.PriorityACLs) == 0
}

// DefaultPriorityOf is the priority of the user's applications that ask for
// none. Of the ACLs that name the user, the one that allows most decides.
func (q *Queue) DefaultPriorityOf(u auth.User) int32 {
	priority, most := q.DefaultPriority, int32(math.MinInt32)
	for _, acl := range q.PriorityACLs {
		if acl.Max >= most && acl.Who.Allows(u) {
			priority, most = acl.Default, acl.Max
		}
	}
	return priority
}

var bracketed = regexp.MustCompile(`\[([^\]]+)`)

// parsePriorityACLs reads groups such as [user=ann,bob group=ops max_priority=5 default_priority=2].
func parsePriorityACLs(text string) ([]PriorityACL, error) {
	var acls []PriorityACL
	for _, group := range bracketed.FindAllStringSubmatch(text, -1) {
		fields := map[string]string{"default_priority": "0"}
		for pair := range strings.FieldsSeq(group[1]) {
			name, value, _ := strings.Cut(pair, "=")
			switch name = strings.ToLower(name); name {
			case "user", "group", "max_priority", "default_priority":
				fields[name] = value
			default:
				return nil, fmt.Errorf("%q is not user, group, max_priority or default_priority", name)
			}
		}
		most, errMost := strconv.ParseInt(fields["max_priority"], 10, 32)
		usual, errUsual := strconv.ParseInt(fields["default_priority"], 10, 32)
		if errMost != nil || errUsual != nil {
			return nil, fmt.Errorf("[%s] needs a max_priority, and whole numbers", group[1])
		}
		acls = append(acls, PriorityACL{auth.ParseACL(fields["user"] + " " + fields["group"]), int32(most), int32(max(usual, 0))})
	}
	return acls, nil
}
