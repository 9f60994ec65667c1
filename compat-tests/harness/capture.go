package harness

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// HiddenHost is the loopback address that a daemon binds so that a Capture can take its ports on localhost.
const HiddenHost = "127.0.0.2"

// Capture relays connections and records their bytes. The zero value is ready to use.
type Capture struct {
	mu      sync.Mutex
	streams map[string][]*stream
}

// stream is one direction of one connection.
type stream struct {
	mu   *sync.Mutex
	data []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = append(s.data, p...)
	return len(p), nil
}

func hidden(address string) string { return net.JoinHostPort(HiddenHost, portOf(address)) }

func dialHidden(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, hidden(address))
}

// Relay records, under a name, what passes between address and the same port of HiddenHost until t ends.
// It listens only once the daemon does, so that waiting for the port keeps its meaning.
func (c *Capture) Relay(t T, name, address string) {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	go func() {
		for ctx.Err() == nil {
			if listening(hidden(address)) == nil {
				c.serve(ctx, name, address)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
}

func (c *Capture) serve(ctx context.Context, name, address string) {
	l, err := net.Listen("tcp4", address)
	if err != nil {
		return
	}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := dialHidden(ctx, "tcp4", address)
			if err != nil {
				return
			}
			defer server.Close()
			var both sync.WaitGroup
			both.Go(func() { c.copy(name, server, client) })
			c.copy(name, client, server)
			both.Wait()
		}()
	}
}

func (c *Capture) copy(name string, to, from net.Conn) {
	s := &stream{mu: &c.mu}
	c.mu.Lock()
	if c.streams == nil {
		c.streams = map[string][]*stream{}
	}
	c.streams[name] = append(c.streams[name], s)
	c.mu.Unlock()
	_, _ = io.Copy(to, io.TeeReader(from, s)) // a broken connection ends like a closed one
	_ = to.(*net.TCPConn).CloseWrite()
}

// Size is how many bytes were recorded under a name.
func (c *Capture) Size(name string) (size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.streams[name] {
		size += len(s.data)
	}
	return size
}

// Shows lists the names under which the text passed in the clear.
func (c *Capture) Shows(text string) (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.streams)) {
		if slices.ContainsFunc(c.streams[name], func(s *stream) bool { return bytes.Contains(s.data, []byte(text)) }) {
			names = append(names, name)
		}
	}
	return names
}
