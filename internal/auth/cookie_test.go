package auth

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

var alice = Session{User: "alice", Principal: "alice@REALM"}

func TestACookieEndsWhenIdleAndWhenOld(t *testing.T) {
	cfg := conftest.New(t, map[string]string{conf.WebCookieLife.Name(): "100", conf.WebCookieIdle.Name(): "60"})
	cookies, start := newCookies(cfg, slog.New(slog.DiscardHandler)), time.Now()
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	first := cookies.Issue(alice, start, true).Value
	session, ok := cookies.Read(first, at(50))
	if !ok || session.Principal != alice.Principal {
		t.Fatalf("read %+v, %v", session, ok)
	}
	second := cookies.Issue(session, at(50), true).Value
	for _, c := range []struct {
		value   string
		seconds int
		want    bool
	}{
		{first, 61, false}, {second, 99, true}, {second, 101, false},
		{cookies.sign("u=alice&p=alice&t=simple&e=9999999999999"), 0, false},
		{newCookies(cfg, slog.New(slog.DiscardHandler)).Issue(alice, start, true).Value, 0, false},
	} {
		if _, ok := cookies.Read(c.value, at(c.seconds)); ok != c.want {
			t.Errorf("%s after %d s: %v", c.value, c.seconds, ok)
		}
	}
	if cookie := cookies.Issue(Session{User: "bob", Principal: "bob&u=yarn"}, start, true); cookie != nil {
		t.Errorf("a name added a field: %s", cookie)
	}
}

func FuzzCookie(f *testing.F) {
	cookies, now := &Cookies{secret: []byte("secret"), life: time.Hour}, time.UnixMilli(1)
	genuine := cookies.Issue(alice, now, false).Value
	f.Add(strings.Replace(genuine, "alice", "yarn", 1))
	f.Fuzz(func(t *testing.T, value string) {
		if _, ok := cookies.Read(value, now); ok && value != genuine {
			t.Error("took a cookie that was never issued")
		}
	})
}
