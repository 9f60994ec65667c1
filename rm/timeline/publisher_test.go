package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
)

// server stands in for a timeline server, with no socket, so that time can be faked.
type server struct {
	mu     sync.Mutex
	fault  func(*http.Request, []entity) (status int, err error)
	stored []string
	log    strings.Builder
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	var doc struct{ Entities []entity }
	if err := json.NewDecoder(r.Body).Decode(&doc); err != nil {
		return nil, err
	}
	status, err := s.fault(r, doc.Entities)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range doc.Entities {
		if status == http.StatusOK {
			s.stored = append(s.stored, e.ID)
		}
	}
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Body: io.NopCloser(strings.NewReader(`{"errors":[]}`))}, nil
}

// publish runs a publisher until stop, which waits for its end.
func (s *server) publish(t *testing.T) (p *Publisher, stop func()) {
	cfg := conftest.New(t, nil)
	p = NewPublisher(cfg, NewClient(cfg, &http.Client{Transport: s}, "yarn"), slog.New(slog.NewTextHandler(&s.log, nil)))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	return p, func() { cancel(); running.Wait() }
}

func appID(number int32) ids.App { return ids.App{Cluster: 1, Number: number} }

func launchOf(number int32) *cluster.Events {
	return &cluster.Events{Apps: []cluster.AppEvent{{Step: cluster.AppLaunched, ID: appID(number)}}}
}

func TestAnOutageDropsTasksButKeepsApplications(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		s := &server{fault: func(*http.Request, []entity) (int, error) {
			if time.Since(began) < 10*time.Minute {
				return 0, errors.New("connection refused")
			}
			return http.StatusOK, nil
		}}
		p, stop := s.publish(t)
		p.Publish(launchOf(1))
		time.Sleep(time.Second)
		const failures, cause = 5000, 64 << 10
		task := cluster.ContainerEvent{Node: new(cluster.Address), Ended: 1, Diagnostics: strings.Repeat("x", cause)}
		for range failures {
			p.Publish(&cluster.Events{Containers: []cluster.ContainerEvent{task}})
		}
		p.Publish(launchOf(2))
		if took := time.Since(began); took != time.Second {
			t.Errorf("publishing waited until %v", took)
		}
		time.Sleep(time.Hour)
		stop()
		if want := 2 + laneBytes/(cause+eventBytes); len(s.stored) != want || s.stored[0] != appID(1).String() || s.stored[1] != appID(2).String() {
			t.Errorf("got %d events, first %v; want %d, the applications' first", len(s.stored), s.stored[:2], want)
		}
		if log := s.log.String(); strings.Count(log, "cannot publish") != 1 || !strings.Contains(log, "backlog is full") {
			t.Errorf("the log says:\n%s", log)
		}
	})
}

func TestARefusedBatchHoldsNothingUpForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{fault: func(_ *http.Request, entities []entity) (int, error) {
			if entities[0].ID == appID(1).String() {
				return http.StatusBadRequest, nil
			}
			return http.StatusOK, nil
		}}
		p, stop := s.publish(t)
		p.Publish(launchOf(1))
		time.Sleep(time.Second)
		p.Publish(launchOf(2))
		time.Sleep(time.Minute)
		stop()
		if !slices.Equal(s.stored, []string{appID(2).String()}) || !strings.Contains(s.log.String(), "Bad Request") {
			t.Errorf("got %v, and the log says:\n%s", s.stored, &s.log)
		}
	})
}

func TestStoppingSendsTheRestButDoesNotWaitForAHungServer(t *testing.T) {
	for hung, want := range map[bool]time.Duration{false: 0, true: drainTime} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{fault: func(r *http.Request, _ []entity) (int, error) {
				if hung {
					<-r.Context().Done()
				}
				return http.StatusOK, r.Context().Err()
			}}
			p, stop := s.publish(t)
			began := time.Now()
			p.Publish(launchOf(1))
			stop()
			if took := time.Since(began); took != want || (len(s.stored) == 0) != hung {
				t.Errorf("with a hung server %v, stopping took %v and left %v", hung, took, s.stored)
			}
		})
	}
}

func TestVersionsChooseWhatIsPublished(t *testing.T) {
	const prefix = "yarn.timeline-service."
	for _, c := range []struct {
		key, value string
		want       cluster.Publishing
	}{
		{"version", "1.5f", cluster.PublishAll},
		{"version", "2.0f", cluster.PublishNothing},
		{"versions", "1.5f,2.0f", cluster.PublishAll},
		{"enabled", "false", cluster.PublishNothing},
		{"generic-application-history.save-non-am-container-meta-info", "false", cluster.PublishMasters},
	} {
		settings := map[string]string{prefix + "enabled": "true", "yarn.resourcemanager.system-metrics-publisher.enabled": "true"}
		settings[prefix+c.key] = c.value
		if got := Level(conftest.New(t, settings)); got != c.want {
			t.Errorf("%s=%s gives level %d, want %d", c.key, c.value, got, c.want)
		}
	}
}

func TestTheCollectorOpensNothingElse(t *testing.T) {
	handler := WithCollector(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	for _, c := range []struct {
		method, path string
		bytes, want  int
	}{
		{http.MethodOptions, collectorPath + "?user.name=alice", 0, http.StatusOK},
		{http.MethodPut, collectorPath, 1000, http.StatusOK},
		{http.MethodPut, collectorPath, maxDiscarded + 1, http.StatusBadRequest},
		{http.MethodGet, collectorPath, 0, http.StatusUnauthorized},
		{http.MethodPut, collectorPath + "/../../../v1/cluster/apps", 0, http.StatusUnauthorized},
	} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(c.method, c.path, strings.NewReader(strings.Repeat("x", c.bytes))))
		if reply.Code != c.want {
			t.Errorf("%s %s of %d bytes got %d, want %d", c.method, c.path, c.bytes, reply.Code, c.want)
		}
	}
}
