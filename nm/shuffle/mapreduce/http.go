package mapreduce

import (
	"bufio"
	"crypto/hmac"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
)

const (
	// The protocol's name and version, which both sides send as headers.
	protocolName, protocolVersion = "mapreduce", "1.0.0"

	maxRequestBytes = 64 << 10 // a stock fetcher's URL is under 5 KiB
	requestTimeout  = 30 * time.Second
)

var readers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// An exchange is a request and its reply. The reply is written here, since
// net/http's server would not let fetches share a descriptor for sendfile.
type exchange struct {
	*http.Request
	conn      net.Conn
	out       *shuffle.Sender
	replyHash string
	keepAlive time.Duration // zero closes the connection
}

// converse answers a connection's requests in turn.
func (s *Server) converse(conn net.Conn, out *shuffle.Sender) {
	limited := &io.LimitedReader{R: conn}
	in := readers.Get().(*bufio.Reader)
	defer func() {
		in.Reset(nil)
		readers.Put(in)
	}()
	in.Reset(limited)
	for patience := requestTimeout; patience > 0; {
		limited.N = maxRequestBytes
		_ = conn.SetReadDeadline(time.Now().Add(patience)) // A closed connection fails the read too.
		if _, err := in.Peek(1); err != nil {
			if secure, ok := conn.(*tls.Conn); ok && !secure.ConnectionState().HandshakeComplete && !errors.Is(err, io.EOF) {
				s.Refused(conn, err)
			}
			return
		}
		x := exchange{conn: conn, out: out}
		if status, err := s.answer(&x, in, limited); err != nil {
			s.Refused(conn, err)
			x.refuse(status, err)
		}
		if out.Flush() != nil {
			return
		}
		patience = x.keepAlive
	}
}

// answer sends the whole reply, or nothing and returns why.
func (s *Server) answer(x *exchange, in *bufio.Reader, limited *io.LimitedReader) (status int, err error) {
	x.Request, err = http.ReadRequest(in)
	switch limit := s.settings.MaxConnections; {
	case err != nil && limited.N == 0:
		return http.StatusRequestHeaderFieldsTooLarge, fmt.Errorf("the request is over the limit of %d bytes", maxRequestBytes)
	case err != nil:
		return http.StatusBadRequest, fmt.Errorf("%.300s", err.Error())
	case limit > 0 && s.Stats().Connections.Load() > int64(limit):
		return http.StatusTooManyRequests, fmt.Errorf("over the limit of %d shuffle connections", limit)
	case x.Method != http.MethodGet || x.ContentLength != 0:
		return http.StatusMethodNotAllowed, errors.New("a fetch is a GET, with no body")
	case x.Header.Get("Name") != protocolName || x.Header.Get("Version") != protocolVersion:
		return http.StatusBadRequest, errors.New("Incompatible shuffle request version")
	}
	r, err := parseRequest(x.URL.RawQuery, s.settings.Tez)
	if err != nil {
		return http.StatusBadRequest, err
	}
	job := s.job(r.job)
	if job == nil {
		return http.StatusUnauthorized, fmt.Errorf("job %.100q has no output on this node", r.job)
	}
	switch hash := x.Header.Get("Urlhash"); {
	case hmac.Equal([]byte(hash), []byte(s.signature(job, x.RequestURI))):
		x.replyHash = job.hash(hash) // For anyone else, this would sign a request of their choice.
	case r.deletion == nil:
		return http.StatusUnauthorized, errors.New("the request is not signed with the job's secret")
	case !s.settings.UnsignedDeletion:
		return http.StatusUnauthorized, errUnsignedDeletion
	}
	if r.deletion != nil {
		return http.StatusInternalServerError, deleteOutput(x, job, r.deletion)
	}
	if (r.keepAlive || s.settings.KeepAlive) && !x.Close {
		x.keepAlive = s.settings.KeepAliveTimeout
	}
	return http.StatusInternalServerError, s.fetch(x, job, r)
}

// begin writes the head of a reply whose body has that length.
func (x *exchange) begin(status int, length int64) {
	head := append(make([]byte, 0, 256), "HTTP/1.1 "...)
	add := func(texts ...string) {
		for _, text := range texts {
			head = append(head, text...)
		}
	}
	add(strconv.Itoa(status), " ", http.StatusText(status), "\r\nname: "+protocolName+"\r\nversion: "+protocolVersion,
		"\r\nContent-Length: ", strconv.FormatInt(length, 10))
	if x.replyHash != "" {
		add("\r\nReplyHash: ", x.replyHash)
	}
	if x.keepAlive > 0 {
		add("\r\nConnection: keep-alive\r\nKeep-Alive: timeout=", strconv.Itoa(int(x.keepAlive.Seconds())))
	} else {
		add("\r\nConnection: close")
	}
	if status == http.StatusTooManyRequests {
		add("\r\nRetry-After: 1000") // Fetchers read it as milliseconds.
	}
	if status == http.StatusOK {
		add("\r\nContent-Type: application/octet-stream\r\n\r\n")
	} else {
		add("\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n\r\n")
	}
	x.out.Bytes(head)
}

func (x *exchange) refuse(status int, err error) {
	text := []byte(err.Error() + "\n")
	x.keepAlive = 0
	x.begin(status, int64(len(text)))
	x.out.Bytes(text)
}
