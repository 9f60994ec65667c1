package queueconf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// A workflow is the applications with one tag in one queue.
type workflow struct {
	tag, queue string
}

// WorkflowPriority returns the priority that the files impose on an application with these tags in a leaf.
func (t *Tree) WorkflowPriority(leaf *Queue, tags []string) (int32, bool) {
	for _, tag := range tags {
		for q := leaf; q != nil; q = q.Parent {
			if priority, ok := t.workflows[workflow{strings.ToLower(strings.TrimSpace(tag)), q.Path}]; ok {
				return priority, true
			}
		}
	}
	return 0, false
}

func (f *capacityFile) readWorkflows() error {
	key, prefix := conf.CapacityWorkflows, conf.WorkflowTagPrefix.Get(f.cfg)
	workflows := map[workflow]int32{}
	for _, text := range key.Get(f.cfg) {
		fields := splitTrimmed(text, ":")
		priority, err := strconv.ParseInt(fields[len(fields)-1], 10, 32)
		if len(fields) != 3 || slices.Contains(fields, "") || err != nil {
			return key.Errorf(f.cfg, "%q is not a workflow, a queue's path and a priority, such as nightly:root.etl:5", text)
		}
		workflows[workflow{strings.ToLower(prefix + fields[0]), fields[1]}] = int32(priority)
	}
	if conf.CapacityWorkflowsOn.Get(f.cfg) {
		f.tree.workflows = workflows
	}
	return nil
}
