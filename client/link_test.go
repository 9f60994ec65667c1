package client

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

var patient = Retry{MaxWait: time.Minute, Interval: 20 * time.Millisecond}

// serve starts a server with the handlers that register adds, and returns its address.
func serve(t *testing.T, opts hadooprpc.ServerOptions, register func(*hadooprpc.Server)) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	opts.MapError = yarnerr.Remote
	s := hadooprpc.NewServer(opts)
	register(s)
	go func() { _ = s.Serve(l) }()
	t.Cleanup(func() { _ = s.Close() })
	return l.Addr().String()
}

// issuer serves getNewApplication, failing as long as refuse says so.
func issuer(t *testing.T, calls *atomic.Int32, refuse func(call int32) error) string {
	return serve(t, hadooprpc.ServerOptions{}, func(s *hadooprpc.Server) {
		protocols.GetNewApplication.Handle(s, func(context.Context, *pb.GetNewApplicationRequest) (*pb.GetNewApplicationResponse, error) {
			n := calls.Add(1)
			return &pb.GetNewApplicationResponse{ApplicationId: ids.App{Cluster: 1, Number: n}.Proto()}, refuse(n)
		})
	})
}

// hangUp returns the address of a server that drops every connection.
func hangUp(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func dial(t *testing.T, retry Retry, addrs ...string) *Client {
	c := New(Endpoint{Addrs: addrs, Retry: retry}, hadooprpc.ClientOptions{User: "ann"}, nil)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestLinkFindsTheActiveAndStaysWithIt(t *testing.T) {
	var standbyCalls, activeCalls atomic.Int32
	standby := issuer(t, &standbyCalls, func(int32) error { return yarnerr.Standby.Errorf("standing by") })
	active := issuer(t, &activeCalls, func(int32) error { return nil })
	c := dial(t, Retry{}, hangUp(t), standby, active)
	for range 3 {
		if _, _, err := c.NewApplication(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if standbyCalls.Load() != 1 || activeCalls.Load() != 3 {
		t.Errorf("the standby got %d calls and the active %d, want 1 and 3", standbyCalls.Load(), activeCalls.Load())
	}
}

func TestLinkWaitsForAStandbyToTakeOver(t *testing.T) {
	var calls atomic.Int32
	rm := issuer(t, &calls, func(call int32) error {
		if call < 4 {
			return yarnerr.Standby.Errorf("standing by")
		}
		return nil
	})
	if app, _, err := dial(t, patient, rm).NewApplication(t.Context()); err != nil || app.Number != 4 {
		t.Errorf("got %v, %v; want the fourth call's answer", app, err)
	}
}

func TestLinkDoesNotRepeatARefusedCall(t *testing.T) {
	var calls atomic.Int32
	rm := issuer(t, &calls, func(int32) error { return yarnerr.IO.Errorf("no") })
	if _, _, err := dial(t, patient, rm, rm).NewApplication(t.Context()); !yarnerr.IO.Matches(err) || calls.Load() != 1 {
		t.Errorf("got %v after %d calls, want the refusal after one", err, calls.Load())
	}
}

func TestLinkGivesUp(t *testing.T) {
	_, _, err := dial(t, Retry{MaxWait: 30 * time.Millisecond}, hangUp(t)).NewApplication(t.Context())
	if !errors.Is(err, ErrUnreachable) {
		t.Errorf("after its wait: got %v", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	c := dial(t, Retry{MaxWait: Forever}, hangUp(t))
	if _, _, err := c.NewApplication(ctx); err == nil || errors.Is(err, ErrUnreachable) {
		t.Errorf("when its context ends: got %v", err)
	}

	c.Close()
	if _, _, err := c.NewApplication(t.Context()); !errors.Is(err, hadooprpc.ErrClosed) {
		t.Errorf("when closed: got %v", err)
	}
}

func TestRMEndpoint(t *testing.T) {
	ha := func(more ...string) map[string]string {
		m := map[string]string{
			"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "a, b",
			"yarn.resourcemanager.hostname.a": "one", "yarn.resourcemanager.address.b": "two:9",
		}
		for pair := range slices.Chunk(more, 2) {
			m["yarn.client.failover-"+pair[0]] = pair[1]
		}
		return m
	}
	for name, c := range map[string]struct {
		settings map[string]string
		want     Retry
	}{
		"defaults":        {ha(), Retry{15 * time.Minute, 30 * time.Second}},
		"attempts":        {ha("max-attempts", "3"), Retry{90 * time.Second, 30 * time.Second}},
		"growing pauses":  {ha("max-attempts", "4", "sleep-base-ms", "1000", "sleep-max-ms", "3000"), Retry{9 * time.Second, 3 * time.Second}},
		"beyond counting": {ha("max-attempts", "2147483647"), Retry{Forever, 30 * time.Second}},
	} {
		cfg, err := conf.Load(t.Context(), conftest.Dir(t, c.settings), conf.Client)
		if err != nil {
			t.Fatal(err)
		}
		if got := RMEndpoint(cfg, conf.RMAddress); got.Retry != c.want || !slices.Equal(got.Addrs, []string{"one:8032", "two:9"}) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
