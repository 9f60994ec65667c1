package shuffle

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// The protocol's name and version, which both sides send as headers.
const (
	protocolName    = "mapreduce"
	protocolVersion = "1.0.0"
)

// fetch is a reducer's request for its partition of some maps' output.
type fetch struct {
	job       string
	reduce    int
	maps      []string
	keepAlive bool
}

func (m *MapReduce) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Name", protocolName)
	w.Header().Set("Version", protocolVersion)
	w.Header().Set("Connection", "close")
	if limit := m.options.MaxConnections; limit > 0 && m.connections.Load() > int64(limit) {
		w.Header().Set("Retry-After", "1000") // Fetchers read it as milliseconds.
		http.Error(w, fmt.Sprintf("over the limit of %d shuffle connections", limit), http.StatusTooManyRequests)
		return
	}
	if status, err := m.answer(w, r); err != nil {
		m.options.Log.Warn("refused a shuffle fetch", "from", r.RemoteAddr, "status", status, "error", err)
		http.Error(w, err.Error(), status)
	}
}

// answer sends the whole reply, or nothing and returns why.
func (m *MapReduce) answer(w http.ResponseWriter, r *http.Request) (int, error) {
	if r.Method != http.MethodGet {
		return http.StatusMethodNotAllowed, errors.New("a fetch is a GET")
	}
	if r.Header.Get("Name") != protocolName || r.Header.Get("Version") != protocolVersion {
		return http.StatusBadRequest, errors.New("Incompatible shuffle request version")
	}
	request, err := parseFetch(r.URL.RawQuery)
	if err != nil {
		return http.StatusBadRequest, err
	}
	job := m.job(request.job)
	if job == nil {
		return http.StatusUnauthorized, fmt.Errorf("job %q has no output on this node", request.job)
	}
	hash := r.Header.Get("UrlHash")
	if !hmac.Equal([]byte(hash), []byte(job.hash(strconv.Itoa(m.port)+r.RequestURI))) {
		return http.StatusUnauthorized, errors.New("the request is not signed with the job's secret")
	}
	w.Header().Set("ReplyHash", job.hash(hash))

	outputs := &outputs{folder: job.folder, owner: m.owner, files: m.files, unopened: m.options.LocalDirs()}
	defer func() {
		outputs.close()
		if m.job(request.job) == nil { // It ended meanwhile, and an open file would keep its disk space.
			m.forget(job)
		}
	}()
	segments, err := m.segments(outputs, request)
	if err != nil {
		return http.StatusInternalServerError, err
	}
	if request.keepAlive || m.options.KeepAlive {
		w.Header().Set("Connection", "keep-alive")
		w.Header().Set("Keep-Alive", fmt.Sprintf("timeout=%.0f", m.options.KeepAliveTimeout.Seconds()))
	}
	if err := send(w, outputs, segments); err != nil {
		// The reply falls short of its length, so the server closes the connection.
		m.options.Log.Debug("a shuffle fetch broke off", "from", r.RemoteAddr, "error", err)
	}
	return http.StatusOK, nil
}

func (j *job) hash(text string) string {
	return base64.StdEncoding.EncodeToString(j.secret.Password([]byte(text)))
}

func parseFetch(rawQuery string) (fetch, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fetch{}, err
	}
	if len(query["job"]) != 1 || len(query["reduce"]) != 1 || len(query["map"]) == 0 {
		return fetch{}, errors.New("a fetch names one job, one reduce and at least one map")
	}
	reduce, err := strconv.ParseUint(query.Get("reduce"), 10, 31)
	if err != nil {
		return fetch{}, fmt.Errorf("reduce %q is not a partition's number", query.Get("reduce"))
	}
	request := fetch{
		job:       query.Get("job"),
		reduce:    int(reduce),
		maps:      strings.FieldsFunc(strings.Join(query["map"], ","), func(r rune) bool { return r == ',' }),
		keepAlive: strings.EqualFold(query.Get("keepAlive"), "true"),
	}
	for _, id := range request.maps {
		if id == "." || id == ".." || strings.Contains(id, "/") {
			return fetch{}, fmt.Errorf("map %q is not a task attempt's id", id)
		}
	}
	return request, nil
}

// segments finds each map's part of the reply, so that a missing one fails the
// fetch before its first byte.
func (m *MapReduce) segments(outputs *outputs, request fetch) ([]segment, error) {
	segments := make([]segment, len(request.maps))
	for i, id := range request.maps {
		index, err := m.indexes.get(taskKey{outputs.folder, id}, func() (mapIndex, error) { return readMapIndex(outputs, id) })
		if err != nil {
			return nil, fmt.Errorf("map %s: %w", id, err)
		}
		part, err := index.partition(request.reduce)
		if err != nil {
			return nil, fmt.Errorf("map %s: %w", id, err)
		}
		header := writable.AppendBytes(make([]byte, 0, len(id)+16), id)
		for _, n := range []int64{part.storedLength, part.rawLength, int64(request.reduce)} {
			header = writable.AppendVLong(header, n)
		}
		segments[i] = segment{header: header, task: id, offset: part.offset, length: part.storedLength}
	}
	return segments, nil
}
