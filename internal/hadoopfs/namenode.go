package hadoopfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

const clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// nameService is a NameNode, or the NameNodes of an HA name service.
type nameService struct {
	name   string // the authority of its URLs
	addrs  []string
	ha     bool
	active *atomic.Int32 // index into addrs
	retry  backoff
}

// backoff is how often, and how far apart, something is tried again.
type backoff struct {
	retries   int
	base, max time.Duration
}

// wait sleeps before the nth retry, counted from 0. The jitter keeps a
// cluster's nodes from returning all at once.
func (b backoff) wait(ctx context.Context, n int) error {
	delay := min(b.base<<min(n, 16), b.max)
	select {
	case <-time.After(delay/2 + rand.N(delay+1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// call sends one request frame to whichever NameNode is active. A resent frame
// keeps its client and call ids, so the NameNodes' retry cache applies a change
// only once.
func (h *hdfsFS) call(ctx context.Context, request []byte) ([]byte, error) {
	s := h.service
	index := int(s.active.Load())
	for failures := 0; ; failures++ {
		reply, err := h.callAt(ctx, s.addrs[index], request)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		next := s.nextStep(err)
		if next == finish {
			s.active.Store(int32(index))
			return reply, withKind(err)
		}
		if failures >= s.retry.retries {
			return nil, fmt.Errorf("no NameNode of %s served the call in %d attempts; the last, %s: %w",
				s.name, failures+1, s.addrs[index], err)
		}
		if next == tryAnother {
			index = (index + 1) % len(s.addrs)
			if failures+1 < len(s.addrs) {
				continue // not all have been asked yet
			}
		}
		if err := s.retry.wait(ctx, max(0, failures+1-len(s.addrs))); err != nil {
			return nil, err
		}
	}
}

type step int

const (
	finish step = iota
	tryAgain
	tryAnother
)

func (s nameService) nextStep(err error) step {
	switch exceptionName(err) {
	case "StandbyException", "ObserverRetryOnActiveException":
		return tryAnother
	case "RetriableException", "NotReplicatedYetException":
		return tryAgain
	case "":
		if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && !s.ha {
			return finish // a misspelt host
		}
		if _, broken := errors.AsType[net.Error](err); broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return tryAnother
		}
	}
	return finish
}

func (h *hdfsFS) callAt(ctx context.Context, addr string, request []byte) ([]byte, error) {
	options := h.pool.login
	options.Token = h.token(ctx)
	if h.who.User != "" {
		options.User, options.RealUser = h.who.User, ""
	}
	l := login{addr: addr, user: h.who.User}
	if t := options.Token; t != nil {
		l.token = string(t.Identifier) + string(t.Password)
	}
	if conn := h.pool.conns.take(l); conn != nil {
		reply, err := h.exchange(ctx, l, conn, request)
		timeout, isNet := errors.AsType[net.Error](err)
		if err == nil || exceptionName(err) != "" || isNet && timeout.Timeout() {
			return reply, err
		}
		// The NameNode may only have dropped a connection that it found idle.
	}
	conn, err := (&net.Dialer{Timeout: h.pool.hdfs.connectTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	if conn, err = hadooprpc.Login(ctx, conn, clientProtocol, options); err != nil {
		return nil, err
	}
	return h.exchange(ctx, l, conn, request)
}

// exchange makes one call on conn, and then pools or closes it.
func (h *hdfsFS) exchange(ctx context.Context, l login, conn net.Conn, request []byte) (reply []byte, err error) {
	detach := context.AfterFunc(ctx, func() { _ = conn.Close() })
	extendDeadline(conn, h.pool.hdfs.callTimeout)
	if _, err = conn.Write(request); err == nil {
		reply, err = readReply(conn)
	}
	if detach() && (err == nil || exceptionName(err) != "") {
		h.pool.conns.put(l, conn)
	} else {
		_ = conn.Close()
	}
	return reply, err
}
