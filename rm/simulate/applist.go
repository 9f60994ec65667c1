package simulate

import (
	"cmp"
	"math"
	"strconv"
	"time"
)

// addApplications takes a ResourceManager's application list. That has each
// application's totals and not its containers, so one becomes as many equal
// containers of one core as it held on average, for as long as it ran.
func (r *traceReader) addApplications(top object) {
	list, _ := top.values["apps"].(map[string]any) // null if there are none
	for _, app := range (object{list, top.err}).list("app") {
		submitted := app.millis("startedTime")
		began := cmp.Or(app.millis("launchTime"), submitted) // Hadoop 2 reports no launch time.
		ran := cmp.Or(app.millis("finishedTime"), submitted+app.millis("elapsedTime")) - began
		memory, cores := app.number("memorySeconds", 0, math.MaxInt64), app.number("vcoreSeconds", 0, math.MaxInt64)
		if ran <= 0 || memory == 0 || cores == 0 {
			r.notice("applications that never held a container are left out")
			continue
		}
		size := amounts{"memory-mb": min(max(memory/cores, 1), maxAmount), "vcores": 1}
		besideMaster := int64(min(math.Round(float64(cores)/max(ran, time.Second).Seconds()), math.MaxInt32)) - 1
		j := job{
			name: app.text("name", ""), user: app.text("user", "default"), queue: app.text("queue", "default"),
			submitted: submitted, master: size, estimated: true,
			label: app.text("appNodeLabelExpression", ""), masterLabel: app.text("amNodeLabelExpression", ""),
			stages: [][]task{{{size: size, count: max(besideMaster, 0), duration: ran}}},
		}
		if priority, err := strconv.ParseInt(app.text("priority", ""), 10, 32); err == nil {
			j.priority = new(int32(priority))
		}
		r.add(app, j, 1)
	}
}
