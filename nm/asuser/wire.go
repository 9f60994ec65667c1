package asuser

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/localizer"
	"github.com/bobbin-yarn/bobbin/nm/launch"
)

// Each order has a socket of its own, which reaches the worker through its
// control socket. On it go frames, each a length and that many bytes: the order,
// any questions with their answers, and the outcome. Both ends are the same
// program, so nothing here needs a version.

// An order has one field set.
type order struct {
	Prepare    *launch.Spec `json:",omitempty"`
	Debug      *launch.Spec `json:",omitempty"`
	Link       *linkOrder   `json:",omitempty"`
	Marked     *markOrder   `json:",omitempty"`
	DeleteIdle *idleOrder   `json:",omitempty"`
	Fetch      *fetchOrder  `json:",omitempty"`
	Delete     string       `json:",omitempty"`
}

type linkOrder struct {
	WorkDir string
	Links   map[string]string
}

type markOrder struct {
	PID   int
	Entry string
}

type idleOrder struct {
	Path string
	Size int64
}

type fetchOrder struct {
	Job    localizer.Job
	Remote bool // the source is read by questions to the NodeManager
}

// A report is what a worker sends: a question about a path, or else the outcome.
type report struct {
	Question question `json:",omitempty"`
	Path     string   `json:",omitempty"`
	outcome
}

type question string

const (
	askStat question = "stat"
	askList question = "list"
	askOpen question = "open" // its answer is followed by the content, an empty frame and another answer
)

type outcome struct {
	Error string `json:",omitempty"`
	Size  int64  `json:",omitempty"`
	Yes   bool   `json:",omitempty"`
}

type answer struct {
	Error string
	Files []hadoopfs.FileInfo
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%.10000s", err)
}

// maxReport bounds what a worker can make the NodeManager hold.
const maxReport = 1 << 20

func writeFrame(w io.Writer, data []byte) error {
	_, err := (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(data))), data}).WriteTo(w)
	return err
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > limit {
		return nil, fmt.Errorf("a message of %d bytes is too long", size)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, err
}

func send(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return writeFrame(w, data)
}

func readReport(r io.Reader) (rep report, _ error) {
	data, err := readFrame(r, maxReport)
	if err != nil {
		return rep, err
	}
	return rep, json.Unmarshal(data, &rep)
}

// socketPair returns our end, and the one to hand over.
func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := connOf(fds[0])
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// connOf takes over a descriptor.
func connOf(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if unixConn, ok := conn.(*net.UnixConn); ok {
		return unixConn, nil
	}
	return nil, fmt.Errorf("descriptor %d is not a NodeManager's socket: %w", fd, err)
}
