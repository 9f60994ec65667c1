package hadoopfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

const (
	idleHTTP     = 10 * time.Second // how long an unused connection stays open
	maxJSONReply = 256 << 20        // a listing of a million files
)

// newTransport leaves bodies as they are: a stored .gz file is wanted compressed.
func newTransport() *http.Transport {
	return &http.Transport{DisableCompression: true, IdleConnTimeout: idleHTTP, MaxIdleConnsPerHost: 16}
}

// newGuardedTransport is for the servers that a job can name, or have the node sent on to.
func newGuardedTransport() *http.Transport {
	t := newTransport()
	t.DialContext = (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkWebAddress(address) }}).DialContext
	return t
}

// checkWebAddress keeps jobs from the addresses at which clouds hand out a machine's credentials.
// A firewall that closes them to jobs' users leaves them open to the node's.
func checkWebAddress(address string) error {
	to, err := netip.ParseAddrPort(address)
	if addr := to.Addr().Unmap(); addr.IsLinkLocalUnicast() || netip.MustParsePrefix("fd00:ec2::/32").Contains(addr) || addr.String() == "fd20:ce::254" {
		return denied("a resource cannot come from a link-local or metadata address")
	}
	return err
}

// roundTrip makes one request, following no redirection, and turns a refusal into an error.
func roundTrip(transport http.RoundTripper, req *http.Request) (*http.Response, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	if resp.StatusCode < http.StatusBadRequest {
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status is enough
	var reply struct {
		RemoteException struct{ JavaClassName, Message string } // Hadoop's form
		Error           struct{ Message string }                // Google's
	}
	if json.Unmarshal(body, &reply) == nil && reply.RemoteException.JavaClassName != "" {
		return nil, &hadooprpc.RemoteError{Class: reply.RemoteException.JavaClassName, Message: reply.RemoteException.Message}
	}
	err = fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
	if reply.Error.Message != "" {
		err = fmt.Errorf("%w: %s", err, reply.Error.Message)
	}
	if strings.Contains(resp.Status+string(body), "$InvalidToken") { // a servlet container has no fixed place for it
		return nil, kindError{err, ErrInvalidToken}
	}
	return nil, withStatus(resp.StatusCode, err)
}

// decodeReply reads JSON, unless into is nil, and closes the body.
func decodeReply(resp *http.Response, into any) error {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxJSONReply))
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("the server answered %s", resp.Status)
	case into != nil && json.Unmarshal(body, into) != nil:
		return errors.New("the server's reply is not the JSON expected")
	}
	return nil
}

// redirection closes a reply, and returns where it points.
func redirection(resp *http.Response) (*url.URL, error) {
	defer resp.Body.Close()
	next, err := resp.Location()
	return next, withoutURL(err)
}

func rangeFrom(offset int64) http.Header {
	if offset == 0 {
		return nil
	}
	return http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}}
}

// bodyFrom returns a reply from the offset that was asked for on, even if the server knows no ranges.
func bodyFrom(offset int64, contentRange string, body io.ReadCloser) (_ io.ReadCloser, err error) {
	if contentRange == "" {
		if _, err = io.CopyN(io.Discard, body, offset); err != nil {
			err = transient{err}
		}
	} else if !strings.HasPrefix(contentRange, fmt.Sprintf("bytes %d-", offset)) {
		err = fmt.Errorf("got the range %q, not the one from byte %d", contentRange, offset)
	}
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	return body, nil
}

// withStatus makes err match what an HTTP status stands for.
func withStatus(status int, err error) error {
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return kindError{err, fs.ErrNotExist}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return kindError{err, fs.ErrPermission}
	case status == http.StatusPreconditionFailed:
		return errChanged
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500 && status != http.StatusNotImplemented:
		return transient{err}
	}
	return err
}

// withoutURL drops an error's quotation of a URL, whose query may hold a token.
func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

// patient fails an exchange once the server has kept it waiting for timeout, however long it is in all.
type patient struct {
	base    http.RoundTripper
	timeout time.Duration // zero means for ever
}

func (p patient) RoundTrip(req *http.Request) (*http.Response, error) {
	if p.timeout <= 0 {
		return p.base.RoundTrip(req)
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(p.timeout, func() { cancel(transient{fmt.Errorf("%s was silent for %s", req.URL.Host, p.timeout)}) })
	wait, rest := func() { timer.Reset(p.timeout) }, func() { timer.Stop() }
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = watchedBody{ReadCloser: req.Body, before: rest, after: wait}
	}
	resp, err := p.base.RoundTrip(req)
	if rest(); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		cancel(nil)
		return nil, err
	}
	resp.Body = watchedBody{ReadCloser: resp.Body, before: wait, after: rest, cancel: cancel}
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	before, after func()
	cancel        context.CancelCauseFunc
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.before()
	defer b.after()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	if b.cancel != nil {
		defer b.cancel(nil)
	}
	return b.ReadCloser.Close()
}
