package monitor

import (
	"bufio"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Metrics collects one scrape, in Prometheus's text format. Every figure is
// read from the daemon's own books, so there is no registry to keep in memory.
type Metrics struct {
	families map[string][]byte
}

// Gauge adds a sample. Its name gets the prefix yarn_, and its labels are names and values in turn.
func (m *Metrics) Gauge(name, help string, labels []string, value float64) {
	m.add("gauge", "yarn_"+name, help, labels, value)
}

// Counter is Gauge for a figure that only grows.
func (m *Metrics) Counter(name, help string, labels []string, value float64) {
	m.add("counter", "yarn_"+name, help, labels, value)
}

// Flag is Gauge for a condition.
func (m *Metrics) Flag(name, help string, holds bool) {
	m.Gauge(name, help, nil, map[bool]float64{true: 1}[holds])
}

// Resources adds a gauge for each resource, with memory in bytes.
func (m *Metrics) Resources(name, help string, labels []string, types *resource.Types, v resource.Vector) {
	for i, t := range types.All() {
		value := float64(v[i])
		if i == resource.Memory {
			t.Name, value = "memory", value*(1<<20)
		}
		m.Gauge(name, help+" Memory is in bytes.", append(slices.Clip(labels), "resource", t.Name), value)
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (m *Metrics) add(kind, name, help string, labels []string, value float64) {
	text := m.families[name]
	if text == nil {
		text = []byte("# HELP " + name + " " + help + "\n# TYPE " + name + " " + kind + "\n")
	}
	text = append(text, name...)
	for i, separator := 0, "{"; i < len(labels); i, separator = i+2, "," {
		text = append(text, separator+labels[i]+`="`+labelEscapes.Replace(strings.ToValidUTF8(labels[i+1], "?"))+`"`...)
	}
	if len(labels) > 0 {
		text = append(text, '}')
	}
	m.families[name] = append(strconv.AppendFloat(append(text, ' '), value, 'f', -1, 64), '\n')
}

func (o Options) metrics(w http.ResponseWriter, _ *http.Request) {
	m := &Metrics{map[string][]byte{}}
	o.Source.Metrics(m)
	for _, port := range o.Ports {
		port.metrics(m)
	}
	m.process()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	out := bufio.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(m.families)) {
		_, _ = out.Write(m.families[name])
	}
	_ = out.Flush() // only the connection can fail
}

// process adds the figures that every exporter has, under their usual names, as far as /proc gives them.
func (m *Metrics) process() {
	m.add("gauge", "go_goroutines", "Goroutines that exist.", nil, float64(runtime.NumGoroutine()))
	self, err := procfs.Self()
	if err != nil {
		return
	}
	if stat, err := self.Stat(); err == nil {
		m.add("counter", "process_cpu_seconds_total", "User and system CPU time.", nil, stat.CPUTime())
		m.add("gauge", "process_resident_memory_bytes", "Resident memory.", nil, float64(stat.ResidentMemory()))
		if start, err := stat.StartTime(); err == nil {
			m.add("gauge", "process_start_time_seconds", "When the process started, in Unix time.", nil, start)
		}
	}
	if open, err := self.FileDescriptorsLen(); err == nil {
		m.add("gauge", "process_open_fds", "Open file descriptors.", nil, float64(open))
	}
	if limits, err := self.Limits(); err == nil {
		m.add("gauge", "process_max_fds", "The limit on open file descriptors.", nil, float64(limits.OpenFiles))
	}
}
