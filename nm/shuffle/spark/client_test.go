package spark

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/nm/shuffle/internal/shuffletest"
)

var appID = shuffletest.App.String()

// secret is as long as Spark's, so that its Base64 takes two lines.
var secret = strings.Repeat("0123456789abcdef", 4)

// node is a server with one application.
type node struct {
	*Server
	t     testing.TB
	disks *shuffletest.Node
	dirs  []string // of executor 1
}

func startNode(t testing.TB, settings Settings) *node {
	n := &node{t: t, disks: shuffletest.New(t)}
	n.dirs = []string{n.disks.Path(0, "blockmgr-a"), n.disks.Path(1, "blockmgr-b")}
	n.start(settings)
	must(t, n.StartApp(shuffletest.App, shuffletest.User, []byte(secret)))
	return n
}

func (n *node) start(settings Settings) {
	s, err := New(n.disks.Options(), settings)
	must(n.t, err)
	n.t.Cleanup(func() { _ = s.Close() }) // The test may have closed it.
	n.Server = s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// path is where executor 1, once registered, keeps a file.
func (n *node) path(name string) string {
	e, err := n.executor(appID, "1")
	must(n.t, err)
	dir, subDir := e.spot(name)
	return fmt.Sprintf("%s/%02x/%s", e.Dirs[dir], subDir, name)
}

// write replaces a file as Spark does, by renaming.
func (n *node) write(name string, content []byte) {
	path := n.path(name)
	must(n.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)))
}

func (n *node) writeMap(task int, partitions ...string) {
	index, end := message{}.int64(0), 0
	for _, p := range partitions {
		end += len(p)
		index = index.int64(int64(end))
	}
	n.write(fmt.Sprintf("shuffle_0_%d_0.data", task), []byte(strings.Join(partitions, "")))
	n.write(fmt.Sprintf("shuffle_0_%d_0.index", task), index)
}

type client struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
	seal func([]byte) []byte
}

func (n *node) dial() *client {
	conn, err := net.Dial("tcp", n.Listener.Addr().String())
	must(n.t, err)
	must(n.t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	n.t.Cleanup(func() { _ = conn.Close() })
	return &client{n.t, conn, bufio.NewReader(conn), func(p []byte) []byte { return p }}
}

// registered returns a client that has registered executor 1.
func (n *node) registered() *client {
	c := n.dial()
	must(n.t, c.register("1", n.dirs...))
	return c
}

func (c *client) send(bytes []byte) {
	_, err := c.conn.Write(c.seal(slices.Clone(bytes)))
	must(c.t, err)
}

// receive returns the rest of a frame, after a header of so many bytes, or the failure that it holds.
func (c *client) receive(header int) (*decoder, error) {
	frame, err := readFrame(c.in, 1<<30)
	if err != nil {
		return &decoder{}, err
	}
	d := &decoder{rest: slices.Clone(frame)}
	kind := d.byte()
	if d.take(header); kind == rpcFailure || kind == chunkFailure || kind == streamFailure {
		return d, errors.New(d.text())
	}
	return d, nil
}

func callFrame(body message) message {
	return message{}.frame(rpcRequest).int64(1).bytes(body).sized(0)
}

func (c *client) call(body message) (*decoder, error) {
	c.send(callFrame(body))
	d, err := c.receive(8)
	return &decoder{rest: d.bytes()}, err
}

func to(kind byte) message { return message{kind}.text(appID).text("1") }

func (c *client) register(name string, dirs ...string) error {
	_, err := c.call(message{registerExecutor}.text(appID).text(name).texts(dirs).int32(64).text("sort"))
	return err
}

// fetchRequest takes lists of a map and then its partitions.
func fetchRequest(ranges byte, lists ...[]int32) message {
	m := to(fetchShuffleBlocks).int32(0).count(len(lists))
	for _, list := range lists {
		m = m.int64(int64(list[0]))
	}
	m = m.count(len(lists))
	for _, list := range lists {
		m = m.count(len(list) - 1)
		for _, partition := range list[1:] {
			m = m.int32(partition)
		}
	}
	return m.byte(ranges)
}

func chunkFrame(stream int64, index int32) message {
	return message{}.frame(chunkRequest).int64(stream).int32(index).sized(0)
}

// fetch asks for all chunks at once, as Spark does. A chunk that fails gives its error's text.
func (c *client) fetch(request message) (blocks []string, err error) {
	handle, err := c.call(request)
	if err != nil {
		return nil, err
	}
	_, stream, count := handle.byte(), handle.int64(), handle.int32()
	var requests []byte
	for i := range count {
		requests = append(requests, chunkFrame(stream, i)...)
	}
	c.send(requests)
	for range count {
		if d, err := c.receive(12); err != nil {
			blocks = append(blocks, "failed: "+err.Error())
		} else {
			blocks = append(blocks, string(d.rest))
		}
	}
	return blocks, nil
}

func (c *client) want(request message, want ...string) {
	c.t.Helper()
	got, err := c.fetch(request)
	if err != nil || !slices.EqualFunc(got, want, func(got, want string) bool {
		cause, fails := strings.CutPrefix(want, "failed: ")
		return got == want || fails && strings.HasPrefix(got, "failed: ") && strings.Contains(got, cause)
	}) {
		c.t.Errorf("got %.200q and error %v, want %.200q", got, err, want)
	}
}

func (c *client) wantClosed() {
	c.t.Helper()
	if _, err := c.in.ReadByte(); !errors.Is(err, io.EOF) {
		c.t.Errorf("the connection is not closed: %v", err)
	}
}

func (c *client) use(ciphers *cipherPair) {
	c.seal, c.in = ciphers.seal, bufio.NewReader(ciphers.open(c.in))
}

func (c *client) logInBySASL(appID, secret string, level hadooprpc.Protection) error {
	sasl := hadooprpc.NewDigestClient(saslText(saslUser), saslText(secret), saslURI, []hadooprpc.Protection{level})
	challenge, err := c.call(message{saslMessage}.text(appID).bytes(nil))
	if err != nil {
		return err
	}
	response, err := sasl.Respond(challenge.rest)
	if err != nil {
		return err
	}
	proof, err := c.call(message{saslMessage}.text(appID).bytes(response))
	if err != nil {
		return err
	}
	layer, err := sasl.Finish(proof.rest)
	if layer != nil {
		c.use(saslCiphers(layer))
	}
	return err
}

func (c *client) logInByAES(secret string, version int) error {
	private, ours, err := newSealedKey(appID, secret, nil)
	must(c.t, err)
	reply, err := c.call(ours.encode())
	if err != nil {
		return err
	}
	theirs, err := parseSealedKey(reply.rest)
	must(c.t, err)
	public, err := theirs.open(secret, ours.encode())
	must(c.t, err)
	ciphers, err := aesCiphers(private, public, append(ours.encode(), reply.rest...), version, "inputIv", "outputIv")
	must(c.t, err)
	c.use(ciphers)
	return nil
}

func frameLength(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
