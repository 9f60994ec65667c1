package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func queueCommand() *Command {
	return &Command{
		Name: "queue", Short: "List and show queues", idleStatus: statusRefused, faultStatus: statusFault,
		options: []option{
			{name: "status", value: "QUEUE", help: "show a queue", complete: queues, action: showQueue},
			{name: "list", value: "PARENT", help: "list the queues below a parent; all means root", complete: queues, action: listQueues, alone: true},
			subClusterID,
		},
	}
}

// subClusterID means nothing outside a federation, to `yarn` as well.
var subClusterID = option{name: "subClusterId", alias: "sc", value: "ID"}

// descendants lists the queues below q, each ahead of its own children.
func descendants(q *pb.QueueInfo) []*pb.QueueInfo {
	var all []*pb.QueueInfo
	for _, child := range q.GetChildQueues() {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

func share(fraction *float32, unset float32) string {
	return twoDecimals(or(fraction, unset)*100) + "%"
}

func listQueues(c *call) error {
	name := c.args.value("list")
	if strings.EqualFold(name, "all") {
		name = "root"
	}
	parent, err := c.rm.Queue(c.ctx, name)
	if err != nil {
		return err
	}
	if parent == nil {
		return fmt.Errorf("there is no queue %s", name)
	}
	all := descendants(parent)
	var rows [][]string
	for _, q := range all {
		q.ChildQueues = nil // they have entries of their own
		rows = append(rows, []string{
			text(q.QueueName), text(q.QueuePath), enumName(q.GetState()), share(q.Capacity, -1), share(q.CurrentCapacity, 0),
			share(q.MaximumCapacity, -1), twoDecimals(or(q.Weight, -1)), fmt.Sprint(or(q.MaxParallelApps, -1)),
		})
	}
	return showAll(c, all, func() {
		c.boxed(fmt.Sprintf("%d queues were found", len(all)), []string{
			"Queue Name", "Queue Path", "State", "Capacity", "Current Capacity", "Maximum Capacity", "Weight", "Maximum Parallel Apps",
		}, rows)
	})
}

func showQueue(c *call) error {
	name := c.args.value("status")
	q, err := c.rm.Queue(c.ctx, name)
	if err != nil {
		return err
	}
	if q == nil {
		return c.refuse("Cannot get queue from RM by queueName = %s, please check.", name)
	}
	return c.show(q, func() {
		c.println("Queue Information : ")
		if q.SchedulerType != nil {
			c.println("Scheduler Name :", q.GetSchedulerType())
		}
		c.println("Queue Name :", text(q.QueueName))
		if q.GetSchedulerType() == "FairScheduler" {
			c.printFairQueue(q)
		} else {
			c.printCapacityQueue(q)
		}
	})
}

// switchField prints whether a feature is on, if the ResourceManager said.
func (c *call) switchField(name string, flag *bool, ifSet, ifClear string) {
	switch {
	case flag == nil:
	case *flag:
		c.field(name, ifSet)
	default:
		c.field(name, ifClear)
	}
}

func (c *call) printCapacityQueue(q *pb.QueueInfo) {
	c.println("Queue Path :", text(q.QueuePath))
	c.field("State", enumName(q.GetState()))
	c.field("Capacity", share(q.Capacity, -1))
	c.field("Current Capacity", share(q.CurrentCapacity, 0))
	c.field("Maximum Capacity", share(q.MaximumCapacity, -1))
	c.field("Weight", twoDecimals(or(q.Weight, -1)))
	c.field("Maximum Parallel Apps", or(q.MaxParallelApps, -1))
	c.field("Default Node Label expression", cmp.Or(strings.TrimSpace(q.GetDefaultNodeLabelExpression()), "<DEFAULT_PARTITION>"))
	c.field("Accessible Node Labels", strings.Join(q.GetAccessibleNodeLabels(), ","))
	c.switchField("Preemption", q.PreemptionDisabled, "disabled", "enabled")
	c.switchField("Intra-queue Preemption", q.IntraQueuePreemptionDisabled, "disabled", "enabled")
}

func (c *call) printFairQueue(q *pb.QueueInfo) {
	amount := func(name string, memory int64, vcores int32) {
		c.field(name, fmt.Sprintf("<memory : %d, vCores:%d>", memory, vcores))
	}
	c.field("Weight", fmt.Sprintf("%.2f", or(q.Weight, -1)))
	c.field("State", enumName(q.GetState()))
	amount("MinResource", q.GetMinResourceMemory(), q.GetMinResourceVCore())
	amount("MaxResource", q.GetMaxResourceMemory(), q.GetMaxResourceVCore())
	amount("ReservedResource", q.GetReservedResourceMemory(), q.GetReservedResourceVCore())
	amount("SteadyFairShare", q.GetSteadyFairShareMemory(), q.GetSteadyFairShareVCore())
	// The Fair scheduler fills this field with the opposite of what its name says.
	c.switchField("Queue Preemption", q.PreemptionDisabled, "enabled", "disabled")
}
