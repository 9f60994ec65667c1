package logs

import (
	"log/slog"
	"regexp"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const policyPackage = "org.apache.hadoop.yarn.server.nodemanager.containermanager.logaggregation."

// Exit statuses that policies tell apart.
const (
	exitKilled     = 137
	exitTerminated = 143
	exitLost       = 154
	exitExcessLogs = -109
)

// A policy says whether a container's logs are uploaded. A running container
// counts as a successful one.
type policy func(ids.Container, containerState) bool

func uploadAll(ids.Container, containerState) bool { return true }

func failed(c containerState) bool {
	return c.ExitStatus != 0 && c.ExitStatus != exitKilled && c.ExitStatus != exitTerminated
}

// policyNamed returns what one of stock's policy classes does, or nil.
func policyNamed(class, parameters string) policy {
	switch strings.TrimPrefix(class, policyPackage) {
	case "AllContainerLogAggregationPolicy":
		return uploadAll
	case "NoneContainerLogAggregationPolicy":
		return func(ids.Container, containerState) bool { return false }
	case "AMOnlyLogAggregationPolicy":
		return func(_ ids.Container, c containerState) bool { return c.Master }
	case "FailedContainerLogAggregationPolicy":
		return func(_ ids.Container, c containerState) bool { return failed(c) }
	case "AMOrFailedContainerLogAggregationPolicy":
		return func(_ ids.Container, c containerState) bool { return c.Master || failed(c) }
	case "FailedOrKilledContainerLogAggregationPolicy":
		return func(_ ids.Container, c containerState) bool { return c.ExitStatus != 0 }
	case "LimitSizeContainerLogAggregationPolicy":
		return func(_ ids.Container, c containerState) bool { return c.ExitStatus != exitExcessLogs }
	case "SampleContainerLogAggregationPolicy":
		return sample(parameters)
	}
	return nil
}

// sample takes the master, every failure, the first MIN workers, and the share
// SR of the rest. Its parameters look like "SR:0.2,MIN:20".
func sample(parameters string) policy {
	rate, first := 0.2, int64(20)
	for parameter := range strings.SplitSeq(parameters, ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(parameter), ":")
		switch value, err := strconv.ParseFloat(text, 64); {
		case err != nil || value < 0:
		case name == "SR" && value <= 1:
			rate = value
		case name == "MIN":
			first = int64(value)
		}
	}
	return func(id ids.Container, c containerState) bool {
		worker := id.Counter() - 1 // the master is container 1
		sampled := int64(float64(worker)*rate) > int64(float64(worker-1)*rate)
		return c.Master || c.ExitStatus != 0 || worker <= first || sampled
	}
}

// policyFor prefers the application's choice to the node's.
func (s settings) policyFor(app appRecord, log *slog.Logger) policy {
	parameters := s.policyParameters
	if app.PolicyParameters != nil {
		parameters = *app.PolicyParameters
	}
	if p := policyNamed(app.Policy, parameters); p != nil {
		return p
	}
	if app.Policy != "" {
		log.Warn("the application's log aggregation policy is unknown, so the node's applies", "class", app.Policy)
	}
	if p := policyNamed(s.policy, parameters); p != nil {
		return p
	}
	return uploadAll
}

// filter chooses log files by name. A pattern may match any part of the name.
type filter struct{ include, exclude *regexp.Regexp }

func newFilter(include, exclude string, log *slog.Logger) filter {
	compile := func(pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		re, err := regexp.Compile(pattern)
		if err != nil {
			log.Warn("passing over a log pattern of the application", "error", err)
		}
		return re
	}
	return filter{compile(include), compile(exclude)}
}

func (f filter) accepts(name string) bool {
	return (f.include == nil || f.include.MatchString(name)) && (f.exclude == nil || !f.exclude.MatchString(name))
}
