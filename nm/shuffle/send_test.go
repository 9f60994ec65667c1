package shuffle

import (
	"bytes"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/safeopen"
)

// More connections than there are wide buffers share one descriptor, with and without a cipher.
func TestRandomRepliesArriveWhole(t *testing.T) {
	dir, content := t.TempDir(), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	if err := os.WriteFile(filepath.Join(dir, "data"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := newFile(safeopen.Open(dir, "data", os.Geteuid()))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Release()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	invert := func(p []byte) []byte {
		for i := range p {
			p[i] = ^p[i]
		}
		return p
	}
	plan := func(seed byte, each func(offset, length int, fromFile bool)) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for range 20 {
			length := random.IntN(1 << random.IntN(20))
			each(random.IntN(len(content)-length), length, random.IntN(3) > 0)
		}
	}
	const clients = 2 * maxWideBuffers
	var borrowed, done sync.WaitGroup
	borrowed.Add(clients)
	port := NewPort(Options{Listener: listener, Log: slog.New(slog.DiscardHandler)})
	defer port.Close()
	go port.Serve(func(conn net.Conn, out *Sender) {
		seed := make([]byte, 1)
		if _, _ = conn.Read(seed); seed[0]%2 == 1 {
			out.Seal(invert)
		}
		out.Bytes(seed)
		borrowed.Done()
		borrowed.Wait()
		plan(seed[0], func(offset, length int, fromFile bool) {
			if fromFile {
				out.Range(file, int64(offset), int64(length), 1)
			} else {
				out.Bytes(content[offset:][:length])
			}
		})
		_ = out.Flush() // The client would miss bytes.
	})
	for seed := range byte(clients) {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		done.Go(func() {
			defer conn.Close()
			want := []byte{seed}
			_, _ = conn.Write(want)
			plan(seed, func(offset, length int, _ bool) { want = append(want, content[offset:][:length]...) })
			if seed%2 == 1 {
				invert(want)
			}
			if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, want) {
				t.Errorf("seed %d: got %d bytes that are not the %d wanted: %v", seed, len(got), len(want), err)
			}
		})
	}
	if done.Wait(); wideInUse.Load() != 0 || port.Stats().Connections.Load() != 0 {
		t.Errorf("%d buffers and %d connections are still counted", wideInUse.Load(), port.Stats().Connections.Load())
	}
}
