package chaos

import (
	"net"
	"sync/atomic"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

type wireState = int32

const (
	whole   wireState = iota
	cutting           // requests arrive, and each reply is dropped with its connection
	silent            // nothing passes, and no connection is closed
)

// A wire stands between a server's ports and all who dial them.
type wire struct {
	state atomic.Int32
	cuts  atomic.Int64
}

func (w *wire) relay(t harness.T, from, to string) {
	l, err := net.Listen("tcp4", from)
	harness.Check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go w.connect(client, to)
		}
	}()
}

func (w *wire) connect(client net.Conn, to string) {
	defer client.Close()
	server, err := net.Dial("tcp4", to)
	if err != nil {
		return
	}
	defer server.Close()
	done := make(chan struct{}, 2)
	go func() { w.pump(server, client, false); done <- struct{}{} }()
	go func() { w.pump(client, server, true); done <- struct{}{} }()
	<-done
}

func (w *wire) pump(to, from net.Conn, replies bool) {
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		for w.state.Load() == silent {
			pause(nil, pollPause)
		}
		if err != nil {
			return
		}
		if replies && w.state.Load() == cutting {
			w.cuts.Add(1)
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
