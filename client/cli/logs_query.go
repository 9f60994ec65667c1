package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client/nodelogs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// logQuery says which logs are wanted.
type logQuery struct {
	app        ids.App
	attempt    ids.Attempt     // zero for all
	containers []ids.Container // empty for all
	masters    []int           // from -am; empty for all
	node       string
	owner      string
	names      []string // empty, with patterns, for all
	patterns   []*regexp.Regexp
	size       int64

	limit      int64 // in bytes
	retries    int64
	retryPause time.Duration
}

func (q *logQuery) wantsContainer(id ids.Container) bool {
	return (q.attempt == ids.Attempt{} || q.attempt == id.Attempt) && (len(q.containers) == 0 || slices.Contains(q.containers, id))
}

func (q *logQuery) wantsFile(name string) bool {
	return len(q.names)+len(q.patterns) == 0 || slices.Contains(q.names, name) ||
		slices.ContainsFunc(q.patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
}

func parseLogQuery(args arguments) (logQuery, error) {
	q := logQuery{node: args.value("nodeAddress"), owner: args.value("appOwner")}
	for _, step := range []func(arguments) error{q.parseIDs, q.parseMasters, q.parseFiles, q.parseNumbers} {
		if err := step(args); err != nil {
			return q, err
		}
	}
	for _, pair := range [][2]string{
		{"show_application_log_info", "show_container_log_info"}, {"log_files", "log_files_pattern"}, {"follow", "out"}, {"json", "out"},
	} {
		if args.has(pair[0]) && args.has(pair[1]) {
			return q, fmt.Errorf("Invalid options. Can only accept one of %s/%s.", pair[0], pair[1])
		}
	}
	if args.has("follow") && args.has("size") && q.size >= 0 {
		return q, errors.New("-follow takes only a negative -size")
	}
	return q, nil
}

// parseIDs reads the three ids, each of which implies those before it.
func (q *logQuery) parseIDs(args arguments) (err error) {
	if args.has("applicationId") {
		if q.app, err = ids.ParseApp(args.value("applicationId")); err != nil {
			return errors.New("Invalid ApplicationId specified")
		}
	}
	if args.has("applicationAttemptId") {
		if q.attempt, err = ids.ParseAttempt(args.value("applicationAttemptId")); err != nil {
			return errors.New("Invalid AppAttemptId specified")
		}
		if q.app = cmp.Or(q.app, q.attempt.App); q.app != q.attempt.App {
			return fmt.Errorf("The Application:%s does not have the AppAttempt:%s", q.app, q.attempt)
		}
	}
	if args.has("containerId") {
		id, err := ids.ParseContainer(args.value("containerId"))
		if err != nil {
			return errors.New("Invalid ContainerId specified")
		}
		if !q.wantsContainer(id) {
			return fmt.Errorf("The AppAttempt:%s does not have the container:%s", q.attempt, id)
		}
		if q.app = cmp.Or(q.app, id.App()); q.app != id.App() {
			return fmt.Errorf("The Application:%s does not have the container:%s", q.app, id)
		}
		q.containers = []ids.Container{id}
	}
	if q.app == (ids.App{}) {
		return errors.New("None of applicationId, appAttemptId and containerId is available,  one of them must be specified.")
	}
	return nil
}

func (q *logQuery) parseMasters(args arguments) error {
	for _, value := range args.values["am"] {
		if strings.EqualFold(value, "ALL") {
			q.masters = nil
			break
		}
		n, err := strconv.Atoi(value)
		if err != nil || n < -1 || n == 0 {
			return errors.New("Invalid input for option -am. Valid inputs are 'ALL', -1 and any other integer which is larger than 0.")
		}
		q.masters = append(q.masters, n)
	}
	return nil
}

func (q *logQuery) parseFiles(args arguments) error {
	if names := args.values["log_files"]; !slices.Contains(names, "ALL") && !slices.Contains(names, "*") {
		q.names = names
	}
	for _, text := range args.values["log_files_pattern"] {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return fmt.Errorf("-log_files_pattern: %w", err)
		}
		q.patterns = append(q.patterns, pattern)
	}
	return nil
}

func (q *logQuery) parseNumbers(args arguments) error {
	size, sizeErr := args.number("size", nodelogs.Whole, 64)
	limit, limitErr := args.number("size_limit_mb", 10240, 40)
	retries, retriesErr := args.number("client_max_retries", 30, 32)
	pause, pauseErr := args.number("client_retry_interval_ms", 1000, 32)
	q.size, q.limit, q.retries, q.retryPause = size, limit<<20, retries, time.Duration(pause)*time.Millisecond
	if limit < 0 {
		q.limit = math.MaxInt64
	}
	return errors.Join(sizeErr, limitErr, retriesErr, pauseErr)
}
