package mapreduce

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A deletion is how a master that runs many DAGs frees the disk space of a DAG,
// of a vertex, or of a failed attempt.
type deletion struct {
	folder string
	chosen func(name string) bool
}

var errUnsignedDeletion = errors.New("the deletion is not signed with the job's secret, as none from Tez up to 0.10.5 is; " +
	"the output stays until the application ends, unless bobbin.nodemanager.tez-unsigned-deletion is on")

// readTez reads the parameters that only Tez has.
func (r *request) readTez(query url.Values) error {
	dag, vertex := query.Get("dag"), query.Get("vertex")
	if number(dag) < 0 {
		return fmt.Errorf("dag %.100q is not a DAG's number", dag)
	}
	r.folder = "dag_" + dag + "/output"
	switch {
	case query.Get("dagAction") == "delete":
		r.deletion = &deletion{".", func(name string) bool { return name == "dag_"+dag }}
	case query.Get("vertexAction") == "delete":
		if number(vertex) < 0 {
			return fmt.Errorf("vertex %.100q is not a vertex's number", vertex)
		}
		r.deleteAttempts([]string{"attempt" + strings.TrimPrefix(r.job, "job") + "_" + dag + "_" + vertex})
	case query.Get("taskAttemptAction") == "delete":
		if len(r.maps) == 0 {
			return errors.New("the deletion names no task attempt")
		}
		r.deleteAttempts(r.maps)
	}
	return nil
}

// deleteAttempts matches whole parts of a name, so that attempt 1 does not take attempt 10 with it.
func (r *request) deleteAttempts(prefixes []string) {
	r.deletion = &deletion{r.folder, func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name+"_", prefix+"_") })
	}}
}

func deleteOutput(x *exchange, j *job, d *deletion) error {
	folder := j.Folder(d.folder)
	defer folder.Close()
	err := folder.Delete(d.chosen)
	if err == nil {
		x.begin(http.StatusOK, 0)
	}
	return err
}

// appendLoss adds, in a map's place, the record that makes Tez run that map again at once.
// Any other failure counts against every map of the fetch, and only after many tries.
func appendLoss(headers []byte, cause error) []byte {
	return appendHeader(append(headers, 1), fmt.Sprintf("DISK_ERROR_EXCEPTION: %.200s", cause), partition{storedLength: -1, rawLength: -1}, -1)
}
