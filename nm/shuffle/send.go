package shuffle

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Ranges up to smallRange are gathered and go out in one write; sendfile costs less for larger ones.
	smallRange = 32 << 10

	// Only so many connections gather in a wide buffer at once, so that slow
	// fetchers cannot make the node hold much.
	wideBuffer, narrowBuffer = 256 << 10, 16 << 10
	maxWideBuffers           = 32

	// A fetcher that takes nothing for stallTimeout is dropped. Its own read timeout is 3 minutes at most.
	stallTimeout = 5 * time.Minute
	// stride bounds one turn at a disk.
	stride = 4 << 20
)

var (
	wideBuffers   = sync.Pool{New: func() any { return new([wideBuffer]byte) }}
	narrowBuffers = sync.Pool{New: func() any { return new([narrowBuffer]byte) }}
	wideInUse     atomic.Int32
)

// A Sender writes replies that consist of short headers and ranges of files.
// After its first error it does nothing, and Flush returns that error.
type Sender struct {
	conn  net.Conn
	stats *Stats
	seal  func([]byte) []byte

	gathered []byte // nil between replies
	err      error
}

// Seal makes all later bytes pass through a cipher, which may overwrite them.
func (s *Sender) Seal(seal func(plain []byte) []byte) {
	_ = s.Flush() // the error stays
	s.seal = seal
}

// Bytes adds a copy of p to the reply.
func (s *Sender) Bytes(p []byte) {
	for len(p) > 0 && s.err == nil {
		p = p[copy(s.extend(int64(len(p))), p):]
	}
}

// Range adds part of a file to the reply, and counts it as so many blocks.
func (s *Sender) Range(f *File, offset, length int64, blocks int) {
	if s.err != nil {
		return
	}
	s.borrow()
	if tcp, ok := s.conn.(*net.TCPConn); ok && s.seal == nil && length > int64(min(smallRange, cap(s.gathered)/2)) {
		s.err = s.sendFile(tcp, f, offset, length)
	} else {
		for end := offset + length; offset < end && s.err == nil; {
			if room := s.extend(end - offset); s.err == nil {
				_, s.err = f.ReadAt(room, offset)
				offset += int64(len(room))
			}
		}
	}
	if s.err == nil {
		s.stats.Bytes.Add(length)
		s.stats.Blocks.Add(int64(blocks))
	}
}

// Err returns the first error. The connection is then of no more use.
func (s *Sender) Err() error { return s.err }

// Flush writes what has been gathered.
func (s *Sender) Flush() error {
	if out := s.gathered; len(out) > 0 && s.err == nil {
		if s.seal != nil {
			out = s.seal(out)
		}
		s.extendDeadline()
		_, s.err = s.conn.Write(out)
	}
	s.giveBack()
	return s.err
}

// extend adds up to n bytes to the buffer, and returns them for the caller to fill.
func (s *Sender) extend(n int64) []byte {
	if len(s.gathered) == cap(s.gathered) {
		_ = s.Flush() // the error stays
		s.borrow()
	}
	start := len(s.gathered)
	s.gathered = s.gathered[:start+int(min(n, int64(cap(s.gathered)-start)))]
	return s.gathered[start:]
}

func (s *Sender) borrow() {
	switch {
	case s.gathered != nil:
	case wideInUse.Add(1) <= maxWideBuffers:
		s.gathered = wideBuffers.Get().(*[wideBuffer]byte)[:0]
	default:
		wideInUse.Add(-1)
		s.gathered = narrowBuffers.Get().(*[narrowBuffer]byte)[:0]
	}
}

func (s *Sender) giveBack() {
	switch cap(s.gathered) {
	case wideBuffer:
		wideBuffers.Put((*[wideBuffer]byte)(s.gathered[:wideBuffer]))
		wideInUse.Add(-1)
	case narrowBuffer:
		narrowBuffers.Put((*[narrowBuffer]byte)(s.gathered[:narrowBuffer]))
	}
	s.gathered = nil
}

// sendFile sends the gathered header and the range in the same packets. It does
// not move the file's position, so fetches can share a descriptor.
func (s *Sender) sendFile(tcp *net.TCPConn, f *File, offset, length int64) error {
	socket, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	header := s.gathered
	err = s.pump(socket, "send", int64(len(header)), func(fd int, left int64) (int, error) {
		return unix.SendmsgN(fd, header[len(header)-int(left):], nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
	})
	if s.giveBack(); err != nil {
		return err
	}
	return s.pump(socket, "sendfile", length, func(fd int, left int64) (int, error) {
		defer leaveDisk(enterDisk())
		return unix.Sendfile(fd, f.fd, &offset, int(min(left, stride)))
	})
}

// pump repeats a system call, whenever the socket has room, until it has written so many bytes.
func (s *Sender) pump(socket syscall.RawConn, name string, left int64, call func(fd int, left int64) (int, error)) error {
	var n int
	var err error
	try := func(fd uintptr) bool {
		n, err = call(int(fd), left)
		return !errors.Is(err, unix.EAGAIN)
	}
	for left > 0 {
		s.extendDeadline()
		switch waitErr := socket.Write(try); {
		case waitErr != nil:
			return waitErr
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return os.NewSyscallError(name, err)
		case n == 0:
			return io.ErrUnexpectedEOF // The file has shrunk.
		default:
			left -= int64(n)
		}
	}
	return nil
}

func (s *Sender) extendDeadline() {
	_ = s.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // A closed connection fails the write too.
}
