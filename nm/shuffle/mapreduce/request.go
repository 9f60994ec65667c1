package mapreduce

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A request is a reducer's, for its partitions of some maps' output, or a Tez master's, to delete.
type request struct {
	job         string
	folder      string // of the maps' own folders, below the application's
	first, last int    // partitions
	maps        []string
	keepAlive   bool
	deletion    *deletion
}

const maxMapID = 255 // the longest name of a folder

func parseRequest(rawQuery string, tez bool) (request, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return request{}, err
	}
	if len(query["job"]) != 1 {
		return request{}, errors.New("a request names one job")
	}
	r := request{
		job:       query.Get("job"),
		folder:    "output",
		maps:      strings.FieldsFunc(strings.Join(query["map"], ","), func(r rune) bool { return r == ',' }),
		keepAlive: strings.EqualFold(query.Get("keepAlive"), "true"),
	}
	if i := slices.IndexFunc(r.maps, func(id string) bool {
		return id == "." || id == ".." || len(id) > maxMapID || strings.Contains(id, "/")
	}); i >= 0 {
		return request{}, fmt.Errorf("map %.100q is not a task attempt's id", r.maps[i])
	}
	if tez {
		if err := r.readTez(query); err != nil || r.deletion != nil {
			return r, err
		}
	}
	if len(query["reduce"]) != 1 || len(r.maps) == 0 {
		return request{}, errors.New("a fetch names one reduce and at least one map")
	}
	first, last := query.Get("reduce"), query.Get("reduce")
	if from, to, isRange := strings.Cut(first, "-"); isRange && tez {
		first, last = from, to
	}
	if r.first, r.last = number(first), number(last); r.first < 0 || r.last < r.first {
		return request{}, fmt.Errorf("reduce %.100q is not a partition's number", query.Get("reduce"))
	}
	return r, nil
}

// number returns -1 for what is not one.
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return -1
	}
	return int(n)
}
