package cli

import (
	"slices"
	"strings"
)

// byContainer returns the files of the wanted containers, without their contents.
func (r *logReader) byContainer() ([][]logFile, error) {
	var groups [][]logFile
	err := r.walk(func(f logFile) error {
		f.stored = nil
		if n := len(groups); n == 0 || groups[n-1][0].title() != f.title() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
		return nil
	})
	return groups, err
}

func (r *logReader) listFiles() error {
	groups, err := r.byContainer()
	switch {
	case err != nil:
		return err
	case len(groups) == 0:
		return r.fail("Can not find any matched containers for the application: %s", r.app)
	case r.json():
		return r.printJSON(slices.Concat(groups...))
	}
	const row = "%30s\t%30v\t%30s\t%30s\n"
	for _, files := range groups {
		title := files[0].title()
		r.printf("%s\n%s\n", title, strings.Repeat("=", len(title)))
		r.printf(row, "LogFile", "LogLength", "LastModificationTime", "LogAggregationType")
		r.println(strings.Repeat("=", 2*len(title)))
		for _, f := range files {
			kind := "LOCAL"
			if f.Aggregated {
				kind = "AGGREGATED"
			}
			r.printf(row, f.Name, f.Size, f.Modified, kind)
		}
	}
	return nil
}

func (r *logReader) listContainers() error {
	containers, err := r.containersWithLogs()
	if err != nil {
		return err
	}
	if len(containers) == 0 {
		if r.warn("Can not find any containers for the application:%s.", r.app); !r.ended() {
			return statusError(statusRefused)
		}
	}
	if r.json() {
		entries := []map[string]string{}
		for _, f := range containers {
			entries = append(entries, map[string]string{"container": f.Container, "node": f.Node})
		}
		return r.printJSON(entries)
	}
	state := "Running."
	if r.ended() {
		state = "Completed."
	}
	r.println("Application State:", state)
	for _, f := range containers {
		r.println(f.title())
	}
	return nil
}

// containersWithLogs names each container and its node. For a running
// application it spares the nodes the question.
func (r *logReader) containersWithLogs() (containers []logFile, err error) {
	if !r.ended() {
		found, err := r.live()
		for _, c := range found {
			containers = append(containers, logFile{Container: c.id.String(), Node: c.node})
		}
		return containers, err
	}
	groups, err := r.byContainer()
	for _, files := range groups {
		containers = append(containers, files[0])
	}
	return containers, err
}

func (r *logReader) listNodes() error {
	if !r.ended() {
		return r.fail("The -list_nodes command can be only used with finished applications")
	}
	names, err := r.aggregatedNodes()
	switch {
	case err != nil:
		return err
	case r.json():
		return r.printJSON(append([]string{}, names...))
	case len(names) == 0:
		r.warn("No nodes found that aggregated logs for the application: %s", r.app)
	default:
		r.println(strings.Join(names, "\n") + "\n")
	}
	return nil
}
