package web

import (
	"regexp"
	"strings"
)

// A leeway excuses the values at some paths in the replies to some requests.
type leeway struct {
	request, path *regexp.Regexp
	anyType       bool // else only the value may differ
}

func valueOnly(request, path string) leeway {
	return leeway{regexp.MustCompile(request), regexp.MustCompile(path), false}
}

func anyway(request, path string) leeway {
	return leeway{regexp.MustCompile(request), regexp.MustCompile(path), true}
}

// All but the first group are listed in docs/rest.md and docs/monitoring.md.
var leeways = []leeway{
	// These belong to one process, build or moment.
	valueOnly(``, `(?i)(clusterInfo\.id|startedOn|clusterId|Time|HealthUpdate|BuildVersion|BuiltOn|Seconds|PerSecond|fileSize)$`),
	valueOnly(``, `(?i)utiliz|SecondsMap.*value$|QueueSize$|\.(Node|Container)Used|Busy|ApplicationsRunning$|Bytes$|Successes$|NumOps$|Requests$|Connections$`),
	anyway(``, `(?i)cpu(Utilization|Usage)$`), // before its second sample, stock may have no number

	// Explanations are in our own words.
	valueOnly(`/apps`, `\.diagnostics(Info)?$`),
	valueOnly(`nonsense|_x/|99999|<priority>$|scheduler-conf|/timeout\?`, `^(\.RemoteException\.message)?$`),

	// Stock refreshes a queue's limits only when it schedules there, and leaves some figures unset.
	valueOnly(``, `(default|adhoc)\].*(?i:amLimit|AMResourceLimit|amMax)|\.health\.|(min|max)imumAllocation$|user(\[alice\])?\..*\.pending\.`),
	valueOnly(`/jmx`, `(Guaranteed|MaxCapacity)VCores$|q2=\w+\]\.Available|q1=eng\]\.AvailableVCores`),
	valueOnly(`^fill.*/jmx`, `\.Active(Users|Applications)$`),
	anyway(``, `resourceRequests.*(executionTypeRequest|@order$)`),

	// We have no such attributes.
	anyway(`/jmx`, `(?i)Delay|Duration|EventProc|\.Aggregate(Memory|Vcore)|Unmanaged|Opportunistic|Queued$|Paused|RolledBack|Cache|Deleted|CostTime|Gpu|DiskUtil`),
	anyway(`/jmx`, `Deferred|EnQueue|LockWait|ResponseTime|Requeue|SlowCalls|CallSuccesses|InProcess|PerUser`),

	// Someone outside an application's ACL learns less.
	anyway(`/apps/\w+\?user.name=stranger`, `\.(progress|trackingUrl|resourceInfo|resourceSecondsMap|app\.@order)`),

	// Where stock fails with 503 or a page, we answer 400, 403, 404 or 405.
	anyway(`/appattempts/\w+(/containers)?\?user.name=stranger|^mistakes: (DELETE|PUT .*/timeout\?)`, ``),
	anyway(`/nothing|no.such.key`, `^(\.RemoteException.*)?$`),
}

func agree(request, path, got, want string) bool {
	if got == want {
		return true
	}
	gotType, _, _ := strings.Cut(got, " ")
	wantType, _, _ := strings.Cut(want, " ")
	for _, l := range leeways {
		if (l.anyType || gotType == wantType) && l.path.MatchString(path) && l.request.MatchString(request) {
			return true
		}
	}
	return false
}
