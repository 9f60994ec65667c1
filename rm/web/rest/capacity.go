package rest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
	"github.com/bobbin-yarn/bobbin/rm/web"
)

// capacityView describes queues as the Capacity scheduler does.
type capacityView struct {
	server
	settings *conf.Config // from which the queues were loaded
}

func (s server) capacityRoot(root *web.Queue) fields {
	v, own := capacityView{s, s.QueueSettings()}, root.Shares[0]
	f := fields{
		httpd.TypeField, "capacityScheduler", "capacity", float32(100), "usedCapacity", 100 * own.OfGuarantee, "maxCapacity", float32(100),
		"weight", weight(own.Conf), "normalizedWeight", own.NormalizedWeight, "queueCapacityVectorInfo", v.vector(own.Conf),
		"queueName", root.Conf.Name, "queuePath", root.Conf.Path, "maxParallelApps", root.Conf.MaxRunning, "isAbsoluteResource", false,
		"queues", v.children(root), "capacities", v.capacities(root), "health", v.health(),
		"maximumAllocation", v.amount(root.Conf.MaxAllocation), "queueAcls", v.acls(root.Conf),
		"queuePriority", root.Conf.Priority, "orderingPolicyInfo", orderNames[root.Conf.Order],
	}
	return append(f, v.kind(root.Conf)...)
}

var orderNames = map[queueconf.Order]string{
	queueconf.ByUtilization: "utilization", queueconf.ByPriorityThenUtilization: "priority-utilization",
	queueconf.ByArrival: "fifo", queueconf.ByMemory: "fair",
}

// children has the leaves first, as stock has.
func (v capacityView) children(q *web.Queue) fields {
	var leaves, parents []*web.Queue
	for _, child := range q.Children {
		if child.Conf.Leaf {
			leaves = append(leaves, child)
		} else {
			parents = append(parents, child)
		}
	}
	return fields{"queue", httpd.Lazily(slices.Values(append(leaves, parents...)), v.queue)}
}

func (v capacityView) queue(q *web.Queue) fields {
	own, c := q.Shares[0], q.Conf
	parts := own.Capacities
	var f fields
	var children any
	if c.Leaf {
		f = fields{httpd.TypeField, "capacitySchedulerLeafQueueInfo"}
	} else {
		children = v.children(q)
	}
	f = append(f, "queuePath", c.Path, "capacity", 100*parts.GetCapacity(), "usedCapacity", 100*own.OfGuarantee, "maxCapacity", maxPercent(own),
		"absoluteCapacity", 100*parts.GetAbsoluteCapacity(), "absoluteMaxCapacity", 100*parts.GetAbsoluteMaxCapacity(),
		"absoluteUsedCapacity", 100*min(own.OfTotal, 1), "weight", weight(c), "normalizedWeight", own.NormalizedWeight,
		"numApplications", q.Pending+q.Running, "maxParallelApps", c.MaxRunning, "queueName", c.Name, "isAbsoluteResource", mode(c) == "absolute",
		"state", javaName(q.State, "Q_"), "queues", children, "resourcesUsed", v.amount(own.Used()), "hideReservationQueues", false,
		"nodeLabels", c.Labels, "allocatedContainers", own.Containers, "reservedContainers", own.Reservations, "pendingContainers", own.Asked,
		"capacities", v.capacities(q), "resources", fields{"resourceUsagesByPartition", httpd.Each(q.Shares, v.usage)},
		"minEffectiveCapacity", v.amount(own.Guarantee), "maxEffectiveCapacity", v.amount(own.Maximum), "maximumAllocation", v.amount(c.MaxAllocation),
		"queueAcls", v.acls(c), "queuePriority", c.Priority, "orderingPolicyInfo", orderNames[c.Order],
		"autoCreateChildQueueEnabled", c.Creation != nil && c.Creation.Managed, "leafQueueTemplate", v.template(c, "", "leaf-queue-template."))
	if f = append(f, v.kind(c)...); c.Leaf {
		f = append(f, v.leaf(q)...)
	}
	return f
}

func (v capacityView) leaf(q *web.Queue) fields {
	own, c := q.Shares[0], q.Conf
	containers, userMasters := 0, own.MasterLimit
	for _, share := range q.Shares {
		containers += share.Containers + share.Reservations
	}
	if len(q.Users) > 0 {
		userMasters = q.Users[0].Holdings[0].MasterLimit
	}
	return fields{
		"numActiveApplications", q.Active, "numPendingApplications", q.Waiting, "numContainers", containers,
		"maxApplications", q.MaxApps, "maxApplicationsPerUser", q.MaxAppsPerUser, "userLimit", float32(c.Users.MinimumPercent),
		"users", fields{"user", httpd.Each(q.Users, v.user)}, "userLimitFactor", c.Users.Factor, "configuredMaxAMResourceLimit", c.MasterShare,
		"AMResourceLimit", v.amount(own.MasterLimit), "usedAMResource", v.amount(own.Masters), "userAMResourceLimit", v.amount(userMasters),
		"preemptionDisabled", !c.Exposure.Yields, "intraQueuePreemptionDisabled", !c.Exposure.YieldsWithin, "defaultPriority", c.DefaultPriority,
		"isAutoCreatedLeafQueue", c.Dynamic && c.Parent.Creation.Managed,
		"maxApplicationLifetime", seconds(c.MaxLifetime), "defaultApplicationLifetime", seconds(c.DefaultLifetime),
	}
}

func seconds(lifetime time.Duration) int64 { return cmp.Or(int64(lifetime/time.Second), -1) }

func (v capacityView) user(u scheduler.UserReport) fields {
	own := u.Holdings[0]
	return fields{
		"username", u.Name, "resourcesUsed", v.amount(own.Used()), "numPendingApplications", u.Waiting, "numActiveApplications", u.Active,
		"AMResourceUsed", v.amount(own.Masters), "userResourceLimit", v.amount(u.Limit),
		"resources", fields{"resourceUsagesByPartition", httpd.Each(u.Holdings, func(h scheduler.Holding) fields {
			return v.leafHolding(h, resource.Vector{})
		})},
		"userWeight", float32(u.Weight), "isActive", u.Asking,
	}
}

func (v capacityView) usage(share scheduler.ShareReport) fields {
	if share.Conf.Leaf {
		return v.leafHolding(share.Holding, share.UserMasterLimit)
	}
	return v.holding(share.Holding)
}

func (s server) holding(h scheduler.Holding) fields {
	return fields{"partitionName", h.Label, "used", s.amount(h.Used()), "reserved", s.amount(h.Reserved), "pending", s.amount(h.Pending)}
}

func (s server) leafHolding(h scheduler.Holding, userMasterLimit resource.Vector) fields {
	return append(s.holding(h), "amUsed", s.amount(h.Masters), "amLimit", s.amount(h.MasterLimit), "userAmLimit", s.amount(userMasterLimit))
}

func (v capacityView) capacities(q *web.Queue) fields {
	return fields{"queueCapacitiesByPartition", httpd.Each(q.Shares, func(share scheduler.ShareReport) fields {
		parts, masters := share.Capacities, float32(0)
		if q.Conf.Leaf {
			masters = 100 * parts.GetMaxAmPercentage()
		}
		return fields{
			"partitionName", share.Label, "queueCapacityVectorInfo", v.vector(share.Conf),
			"capacity", 100 * parts.GetCapacity(), "usedCapacity", 100 * share.OfGuarantee, "maxCapacity", maxPercent(share),
			"absoluteCapacity", 100 * parts.GetAbsoluteCapacity(), "absoluteUsedCapacity", 100 * min(share.OfTotal, 1),
			"absoluteMaxCapacity", 100 * parts.GetAbsoluteMaxCapacity(), "maxAMLimitPercentage", masters,
			"weight", weight(share.Conf), "normalizedWeight", share.NormalizedWeight,
			"configuredMinResource", v.amount(share.Conf.Guarantee.Absolutes()), "configuredMaxResource", v.amount(share.Conf.Maximum.Absolutes()),
			"effectiveMinResource", v.amount(share.Guarantee), "effectiveMaxResource", v.amount(share.Maximum),
		}
	})}
}

func maxPercent(share scheduler.ShareReport) float32 {
	return 100 * cmp.Or(min(share.Capacities.GetMaxCapacity(), 1), 1)
}

func weight(c *queueconf.Queue) float32 {
	if own := c.Guarantee[memory]; own.Kind == queueconf.Weight {
		return float32(own.Value)
	}
	return -1
}

func mode(c *queueconf.Queue) string {
	kind := c.Guarantee[memory].Kind
	switch {
	case kind != c.Guarantee[cores].Kind && c.Guarantee[cores].Kind != queueconf.Unset:
		return "mixed"
	case kind == queueconf.Weight:
		return "weight"
	case kind == queueconf.Absolute:
		return "absolute"
	}
	return "percentage"
}

// vector spells out the configured guarantee of each resource.
func (v capacityView) vector(c *queueconf.Queue) fields {
	var pairs []string
	var entries []fields
	for i, t := range v.Types.All() {
		amount := c.Guarantee[i]
		if c.Parent == nil {
			amount = queueconf.Amount{Kind: queueconf.Percent, Value: 100}
		}
		text := strconv.FormatFloat(amount.Value, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		text += map[queueconf.Kind]string{queueconf.Percent: "%", queueconf.Weight: "w"}[amount.Kind]
		pairs, entries = append(pairs, t.Name+"="+text), append(entries, fields{"resourceName", t.Name, "resourceValue", text})
	}
	return fields{"configuredCapacityVector", "[" + strings.Join(pairs, ",") + "]", "capacityVectorEntries", entries}
}

func (v capacityView) kind(c *queueconf.Queue) fields {
	kind, origin, creation := "parent", "static", "off"
	if c.Leaf {
		kind = "leaf"
	}
	if c.Dynamic {
		origin = map[bool]string{true: "dynamicLegacy", false: "dynamicFlexible"}[c.Parent.Creation.Managed]
	}
	if c.Creation != nil {
		creation = map[bool]string{true: "legacy", false: "flexible"}[c.Creation.Managed]
	}
	const v2 = "auto-queue-creation-v2."
	return fields{
		"mode", mode(c), "queueType", kind, "creationMethod", origin, "autoCreationEligibility", creation,
		"defaultNodeLabelExpression", httpd.Unless(c.DefaultLabel == "", c.DefaultLabel),
		"autoQueueTemplateProperties", v.template(c, v2+"template.", ""),
		"autoQueueParentTemplateProperties", v.template(c, v2+"parent-template.", ""),
		"autoQueueLeafTemplateProperties", v.template(c, v2+"leaf-template.", ""),
	}
}

// template lists the queue's keys that begin with both prefixes, without the first.
func (v capacityView) template(c *queueconf.Queue, cut, kept string) fields {
	cut = conf.CapacityPrefix + c.Path + "." + cut
	return fields{"property", httpd.Each(v.settings.Prefixed(cut+kept), func(s conf.Setting) fields {
		return fields{"name", s.Key[len(cut):], "value", s.Value}
	})}
}

func (v capacityView) acls(c *queueconf.Queue) fields {
	acl := func(access, list string) fields { return fields{"accessType", access, "accessControlList", list} }
	return fields{"queueAcl", []fields{
		acl("ADMINISTER_QUEUE", c.AdminACL.String()),
		acl("APPLICATION_MAX_PRIORITY", cmp.Or(v.settings.Get(conf.CapacityPrefix+c.Path+".acl_application_max_priority"), "*")),
		acl("SUBMIT_APP", c.SubmitACL.String()),
	}}
}

// health is stock's account of its last scheduling run, in the form that says
// there has been none: grants here follow events, and have no runs.
func (v capacityView) health() fields {
	var last, counts []fields
	for _, operation := range []string{"allocation", "release", "preemption", "reservation"} {
		last = append(last, fields{"operation", "last-" + operation, "nodeId", "N/A", "containerId", "N/A", "queue", "N/A"})
	}
	for _, operation := range []string{"releases", "allocations", "reservations"} {
		counts = append(counts, fields{"operation", operation, "count", 0, "resources", v.amount(resource.Vector{})})
	}
	return fields{"lastrun", 0, "operationsInfo", last, "lastRunDetails", counts}
}
