package spark

import (
	"bytes"
	"fmt"
	"hash/adler32"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/nm/shuffle/internal/shuffletest"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

var large = strings.Repeat("a large block ", 50_000)

func TestEachWayOfAskingGetsTheBlocks(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.registered()
	n.writeMap(0, "zero", "", "two")
	n.writeMap(5, "five", large, "!")
	n.write("rdd_3_1", []byte("cached"))
	c.want(fetchRequest(0, []int32{5, 2, 1}, []int32{0, 0, 1}), "!", large, "zero", "")
	c.want(fetchRequest(1, []int32{0, 0, 3}, []int32{5, 1, 3}), "zerotwo", large+"!")
	c.want(to(openBlocks).texts([]string{"shuffle_0_0_2", "shuffle_0_5_0"}), "two", "five")
	c.want(to(openBlocks).texts([]string{"rdd_3_1"}), "cached")
	n.write("rdd_3_1", []byte("cached again"))
	c.want(to(openBlocks).texts([]string{"rdd_3_1"}), "cached again")

	handle, err := c.call(fetchRequest(0, []int32{5, 1}))
	must(t, err)
	handle.byte()
	name := fmt.Sprint(handle.int64(), "_0")
	other := n.dial()
	other.send(message{}.frame(streamRequest).text(name).sized(0))
	_, err = other.receive(4 + len(name))
	wantError(t, err, "not open on this connection")
	c.send(message{}.frame(streamRequest).text(name).sized(0))
	d, err := c.receive(4 + len(name))
	must(t, err)
	if got, _ := io.ReadAll(io.LimitReader(c.in, d.int64())); string(got) != large {
		t.Errorf("the stream gave %d bytes", len(got))
	}

	dirs, err := c.call(message{getLocalDirs}.text(appID).texts([]string{"1", "1"}))
	if want := (message{localDirs}).texts([]string{"1"}).count(1).count(2).texts(n.dirs); err != nil || !bytes.Equal(dirs.rest, want) {
		t.Errorf("the folders are %q: %v", dirs.rest, err)
	}
	if got, want := n.Stats().Bytes.Load(), int64(3*len(large)+38); got != want {
		t.Errorf("counted %d bytes, want %d", got, want)
	}
}

func TestABadRequestFailsAlone(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.registered()
	for task := range 6 {
		n.writeMap(task, "good")
	}
	n.write("shuffle_0_1_0.index", message{}.int64(0).int32(4))
	n.write("shuffle_0_2_0.index", message{}.int64(0).int64(9).int64(4))
	n.write("shuffle_0_3_0.data", []byte("go"))
	must(t, os.Remove(n.path("shuffle_0_4_0.data")))
	must(t, os.Symlink(n.path("shuffle_0_0_0.data"), n.path("shuffle_0_4_0.data")))
	c.want(fetchRequest(0, []int32{1, 0}, []int32{2, 0}, []int32{3, 0}, []int32{4, 0}, []int32{9, 0}, []int32{0, 1, -1, 1<<31 - 1, 0}),
		"failed: cut short", "failed: corrupt at partition 2", "failed: its index says 4", "failed: is a link", "failed: no such file",
		"failed: has 1 partitions", "failed: has 1 partitions", "failed: has 1 partitions", "good")
	for cause, request := range map[string]message{
		"Executor is not registered": message{openBlocks}.text(appID).text("2").texts(nil),
		"Unexpected block id":        to(openBlocks).texts([]string{"../rdd_1_1"}),
		"does not fit":               to(openBlocks).count(1 << 30),
		"its start and its end":      fetchRequest(1, []int32{0, 0}),
		"over the limit":             fetchRequest(0, make([]int32, maxPending+2)),
		"Unknown message type":       {99},
		"does not merge":             to(fetchMergedChunks),
		"spark.authenticate is off":  {saslMessage},
	} {
		_, err := c.call(request)
		wantError(t, err, cause)
	}
	c.want(fetchRequest(0, []int32{5, 0}), "good")
	for _, frame := range [][]byte{frameLength(0), frameLength(maxFrame + 1), message{}.frame(99).sized(0), message{}.frame(chunkRequest).sized(0)} {
		other := n.dial()
		other.send(frame)
		other.wantClosed()
	}
}

func TestExecutorsStayWithinTheirApplication(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.dial()
	for _, dir := range []string{
		t.TempDir(), n.dirs[0] + "/../../application_1_0001/blockmgr", filepath.Dir(n.dirs[0]) + "0/blockmgr",
		t.TempDir() + strings.TrimPrefix(n.dirs[0], n.disks.Roots[0]),
	} {
		wantError(t, c.register("1", n.dirs[0], dir), "is not below usercache/ann/appcache/"+appID)
	}
	wantError(t, c.register("1"), "at least one folder")
	_, err := c.call(message{registerExecutor}.text("application_1_0001").text("1").texts(n.dirs).int32(64).text(""))
	wantError(t, err, "spark.shuffle.service.name")

	elsewhere := t.TempDir()
	must(t, os.Symlink(elsewhere, n.dirs[0]))
	must(t, c.register("1", n.dirs[0]))
	n.write("rdd_1_1", []byte("not the application's"))
	c.want(to(openBlocks).texts([]string{"rdd_1_1"}), "failed: is a link")
	_, err = c.call(to(removeBlocks).texts([]string{"rdd_1_1"}))
	must(t, err)
	if _, err := os.Stat(n.path("rdd_1_1")); err != nil {
		t.Errorf("a removal followed a link: %v", err)
	}
}

// Spark resolves the links in its folders' names.
func TestALocalFolderMayBeALink(t *testing.T) {
	n := &node{t: t, disks: shuffletest.New(t)}
	n.dirs = []string{n.disks.Path(0, "blockmgr")}
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(n.disks.Roots[0], link))
	n.disks.Roots[0] = link
	n.start(Settings{})
	must(t, n.StartApp(shuffletest.App, shuffletest.User, nil))
	c := n.registered()
	n.writeMap(0, "found")
	c.want(fetchRequest(0, []int32{0, 0}), "found")
}

func TestRemovalAndALaterAttemptLeaveNothingStale(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.registered()
	n.writeMap(0, "first")
	n.write("broadcast_0", nil)
	c.want(fetchRequest(0, []int32{0, 0}), "first")
	removed, err := c.call(to(removeBlocks).texts([]string{"shuffle_0_0_0.data", "shuffle_0_0_0.index", "rdd_1_1", "broadcast_0", "../x"}))
	if err != nil || !bytes.Equal(removed.rest, message{blocksRemoved}.int32(2)) || n.disks.OpenFiles() != 0 {
		t.Errorf("got %v and error %v; %d files are open", removed.rest, err, n.disks.OpenFiles())
	}
	c.want(fetchRequest(0, []int32{0, 0}), "failed: no such file")
	n.writeMap(0, "written", "again")
	c.want(fetchRequest(0, []int32{0, 0}), "written")

	must(t, c.register("1", n.disks.Path(0, "blockmgr-later")))
	n.writeMap(0, "a later attempt's")
	c.want(fetchRequest(0, []int32{0, 0}), "a later attempt's")
	n.StopApp(shuffletest.App)
	_, err = c.fetch(fetchRequest(0, []int32{0, 0}))
	if wantError(t, err, "not registered"); n.disks.OpenFiles() != 0 {
		t.Errorf("%d files are open after the application's end", n.disks.OpenFiles())
	}
}

func TestCorruptionIsDiagnosed(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.registered()
	n.writeMap(0, "intact", "rotted")
	sum := func(text string) int64 { return int64(adler32.Checksum([]byte(text))) }
	n.write("shuffle_0_0_0.checksum.ADLER32", message{}.int64(sum("intact")).int64(sum("stored")))
	for want, request := range map[byte]struct {
		partition           int32
		received, algorithm string
	}{
		checksumsAgree: {0, "intact", "ADLER32"}, networkIssue: {0, "broken", "ADLER32"}, diskIssue: {1, "rotted", "ADLER32"},
		unknownIssue: {0, "intact", "CRC32"}, unknownAlgorithm: {0, "intact", "../x"},
	} {
		got, err := c.call(to(diagnoseCorruption).int32(0).int64(0).int32(request.partition).int64(sum(request.received)).text(request.algorithm))
		if err != nil || !bytes.Equal(got.rest, []byte{corruptionCause, want}) {
			t.Errorf("%+v: got %v and error %v, want cause %d", request, got.rest, err, want)
		}
	}
}

func pushFrame(size int64) message {
	meta := message{pushBlock}.text(appID).int32(1).int32(2).int32(3).int32(4).int32(5).int32(0)
	return message{}.frame(uploadStream).int64(1).bytes(meta).int64(size).sized(0)
}

func TestAPushIsDeclinedAndTheConnectionGoesOn(t *testing.T) {
	n := startNode(t, Settings{})
	c := n.registered()
	n.writeMap(0, "block")
	c.send(append(pushFrame(int64(len(large))), large...))
	d, err := c.receive(8)
	if got := d.bytes(); err != nil || !bytes.Equal(got, message{pushReturnCode, tooLate}.text("shufflePush_2_3_4_5")) {
		t.Errorf("got %q and error %v", got, err)
	}
	c.want(fetchRequest(0, []int32{0, 0}), "block")
}

func TestLoginsConfineAClientToItsApplication(t *testing.T) {
	sasl := func(level hadooprpc.Protection) func(*client, string) error {
		return func(c *client, secret string) error { return c.logInBySASL(appID, secret, level) }
	}
	aes := func(version int) func(*client, string) error {
		return func(c *client, secret string) error { return c.logInByAES(secret, version) }
	}
	for name, test := range map[string]struct {
		Settings
		logIn func(*client, string) error
	}{
		"SASL":           {Settings{}, sasl(hadooprpc.Authentication)},
		"encrypted SASL": {Settings{AlwaysEncrypt: true}, sasl(hadooprpc.Privacy)},
		"AES 1":          {Settings{AES: true, AESVersion: 1}, aes(1)},
		"AES 2":          {Settings{AES: true, AESOnly: true, AESVersion: 2}, aes(2)},
		"SASL after AES": {Settings{}, func(c *client, secret string) error {
			wantError(c.t, c.logInByAES(secret, 1), "spark.network.crypto.enabled is off")
			return c.logInBySASL(appID, secret, hadooprpc.Authentication)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			test.Authenticate = true
			n := startNode(t, test.Settings)
			c := n.dial()
			wantError(t, c.register("1", n.dirs...), "has spark.authenticate on")
			must(t, test.logIn(c, secret))
			must(t, c.register("1", n.dirs...))
			n.writeMap(0, "small", large)
			c.want(fetchRequest(0, []int32{0, 0, 1, 0}), "small", large, "small")
			_, err := c.call(message{openBlocks}.text("application_1_0001").text("1").texts(nil))
			wantError(t, err, "not authorized for application application_1_0001")

			c = n.dial()
			wantError(t, test.logIn(c, "a wrong secret"), "Authentication failed")
			c.wantClosed()
		})
	}
}

func TestWeakerLoginsAreRefused(t *testing.T) {
	n := startNode(t, Settings{Authenticate: true, AlwaysEncrypt: true})
	wantError(t, n.dial().logInBySASL(appID, secret, hadooprpc.Authentication), "No common protection layer")
	_, err := n.dial().call(message{retiredChallenge})
	wantError(t, err, "Spark before 3.1.3")
	without := ids.App{Cluster: 1, Number: 1}
	wantError(t, n.StartApp(without, "bob", nil), "has no secret")
	wantError(t, n.dial().logInBySASL(without.String(), "", hadooprpc.Privacy), "no secret of application")
	c := n.dial()
	c.send(pushFrame(0))
	_, err = c.receive(8)
	wantError(t, err, "has spark.authenticate on")
	c = n.dial()
	c.send(frameLength(maxLoginFrame + 1))
	c.wantClosed()

	n = startNode(t, Settings{Authenticate: true, AES: true, AESOnly: true, AESVersion: 1})
	wantError(t, n.dial().logInBySASL(appID, secret, hadooprpc.Privacy), "saslFallback off")
}

func TestRegistrationsOutliveTheServer(t *testing.T) {
	settings := Settings{StateDir: filepath.Join(t.TempDir(), "state")}
	n := startNode(t, settings)
	n.registered()
	n.writeMap(0, "kept")
	restart := func(data string) {
		must(t, n.Close())
		n.start(settings)
		must(t, n.StartApp(shuffletest.App, shuffletest.User, []byte(data)))
	}
	restart(`{"secret":"s","spark.yarn.shuffle.server.recovery.disabled":true}`)
	n.dial().want(fetchRequest(0, []int32{0, 0}), "kept")
	must(t, n.dial().register("2", n.dirs...))
	if restart(""); n.Executors() != 1 {
		t.Errorf("%d executors came back, want only the one that was to be stored", n.Executors())
	}
	n.StopApp(shuffletest.App)
	if restart(""); n.Executors() != 0 {
		t.Errorf("%d executors came back after their application's end", n.Executors())
	}
}

func TestVersion1OfTheStoreOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	must(t, os.CopyFS(dir, os.DirFS("testdata/version1")))
	s, err := openStore(dir, nil)
	must(t, err)
	if got := s.unclaimed[appID]["1"]; !slices.Equal(got.Dirs, []string{"/data/1/blockmgr-a", "/data/2/blockmgr-b"}) || got.SubDirs != 64 {
		t.Errorf("got %+v", got)
	}
	s.keep("another", "1", registration{})
	must(t, s.close())
	if s, err = openStore(dir, nil); err != nil || len(s.unclaimed) != 1 || s.unclaimed["another"] == nil {
		t.Fatalf("an application that did not go on is still stored: %+v, %v", s, err)
	}
	must(t, s.close())
}

// Whatever a client sends, the server neither panics nor serves more than the one block there is.
func FuzzConnection(f *testing.F) {
	for _, body := range []message{
		fetchRequest(0, []int32{0, 0}), fetchRequest(1, []int32{0, 0, 1}), to(openBlocks).texts([]string{"shuffle_0_0_0", "rdd_1_1"}),
		to(registerExecutor).texts([]string{"/"}).int32(1).text(""), message{getLocalDirs}.text(appID).texts([]string{"1"}),
		to(removeBlocks).texts([]string{"rdd_1_1"}), to(diagnoseCorruption).int32(0).int64(0).int32(0).int64(0).text("CRC32"),
		message{saslMessage}.text(appID).bytes(nil), sealedKey{appID, []byte("salt"), make([]byte, 60)}.encode(),
	} {
		input := slices.Concat(callFrame(body), chunkFrame(1, 0), callFrame(body), message{}.frame(streamRequest).text("2_0").sized(0), pushFrame(0))
		f.Add([]byte(input), body[0] >= saslMessage)
	}
	nodes := map[bool]*node{false: startNode(f, Settings{}), true: startNode(f, Settings{Authenticate: true, AES: true, AESVersion: 2})}
	for _, n := range nodes {
		must(f, n.register(appID, "1", registration{n.dirs, 64}))
		n.writeMap(0, "the block")
	}
	f.Fuzz(func(t *testing.T, input []byte, authenticate bool) {
		n := nodes[authenticate]
		n.streamID.Store(0)
		conn, err := net.Dial("tcp", n.Listener.Addr().String())
		must(t, err)
		defer conn.Close()
		must(t, conn.(*net.TCPConn).SetLinger(0)) // so that the ports last
		go func() {
			_, _ = conn.Write(input) // The server may hang up first.
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		if got, _ := io.ReadAll(conn); authenticate && bytes.Contains(got, []byte("the block")) && !bytes.Contains(input, []byte("the block")) {
			t.Error("a client that has not logged in got the block")
		}
		n.disks.CheckNoPanic(t)
	})
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte(message{}.int64(0).int64(3).int64(5)), int64(5))
	f.Fuzz(func(t *testing.T, index []byte, size int64) {
		if checkIndex(index, size) != nil {
			return
		}
		for i := range len(index)/offsetSize - 1 {
			if start, end := offsetAt(index, i), offsetAt(index, i+1); start < 0 || end < start || end > size {
				t.Errorf("accepted %d to %d in %d bytes", start, end, size)
			}
		}
	})
}

func BenchmarkFetch(b *testing.B) {
	n := startNode(b, Settings{})
	c := n.registered()
	var lists [][]int32
	for task := range 20 {
		n.writeMap(task, large[:8<<10])
		lists = append(lists, []int32{int32(task), 0})
	}
	request := fetchRequest(0, lists...)
	for b.Loop() {
		_, err := c.fetch(request)
		must(b, err)
	}
}
