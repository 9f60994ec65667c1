package listen

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
)

func open(t *testing.T, e conf.Endpoint) *Listener {
	t.Helper()
	e.Bind.Host, e.Host = "127.0.0.1", "127.0.0.1"
	l, err := Open(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func TestTakenPortNamesItsKey(t *testing.T) {
	first := open(t, conf.Endpoint{})
	_, err := Open(t.Context(), conf.Endpoint{Key: "some.address", Bind: first.Advertised()})
	if err == nil || !strings.Contains(err.Error(), "some.address") || !strings.Contains(err.Error(), first.Addr().String()) {
		t.Errorf("error = %v", err)
	}
}

func TestLoopbackIsCanonicallyLocalhost(t *testing.T) {
	l := open(t, conf.Endpoint{})
	if got := l.Canonical(t.Context()); !strings.HasPrefix(got.Host, "localhost") || got.Port != l.Port() {
		t.Errorf("Canonical = %v", got)
	}
}

func greet(l *Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "welcome")
		conn.Close()
	}
}

func TestOwnUserIsAdmitted(t *testing.T) {
	l := open(t, conf.Endpoint{OwnUserOnly: true})
	go greet(l)
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, err := io.ReadAll(conn); string(got) != "welcome" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestOtherUserIsTurnedAway(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can connect as another user")
	}
	for ownOnly, want := range map[bool]string{false: "welcome", true: ""} {
		l := open(t, conf.Endpoint{OwnUserOnly: ownOnly})
		go greet(l)
		cmd := exec.CommandContext(t.Context(), "bash", "-c", "cat </dev/tcp/127.0.0.1/"+strconv.Itoa(l.Port()))
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		if got, err := cmd.Output(); string(got) != want || err != nil {
			t.Errorf("own user only %v: read %q, %v", ownOnly, got, err)
		}
	}
}

// The kernel shows a closed socket as root's, whoever opened it.
func TestClosedPeerHasNoOwner(t *testing.T) {
	l := open(t, conf.Endpoint{})
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if uid, err := peerUID(conn); err == nil {
		t.Errorf("owner = %d", uid)
	}
}
