package hadoopfs

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// csrfHeader, with any value, tells a guarded server that no browser is calling.
const csrfHeader = "X-Xsrf-Header"

// webService is a REST service of Hadoop's, as one user reaches it: with a delegation token,
// by SPNEGO, or by stating a name.
type webService struct {
	pool *Pool
	service
	who            Identity
	scheme, prefix string
	timeout        time.Duration

	tokenKind     string
	tokenServices []string // besides the servers' addresses
	tokenHeader   string   // if empty, the token goes in the query
	doAs          string   // the parameter's spelling
}

type webRequest struct {
	method, path string
	query        url.Values
	json         []byte
}

// call makes a request on whichever server will serve it, and decodes the reply unless into is nil.
func (w *webService) call(ctx context.Context, req webRequest, into any) error {
	return w.send(ctx, req, func(resp *http.Response) error { return decodeReply(resp, into) })
}

// send hands a success or a redirection to use, which must close it.
func (w *webService) send(ctx context.Context, req webRequest, use func(*http.Response) error) error {
	query, header := url.Values{}, http.Header{csrfHeader: {`""`}}
	maps.Copy(query, req.query)
	if req.json != nil {
		header.Set("Content-Type", "application/json")
	}
	transport, err := w.logIn(ctx, query, header)
	if err != nil {
		return err
	}
	return w.try(ctx, func(i int) error {
		address := url.URL{Scheme: w.scheme, Host: w.addrs[i], Path: w.prefix + req.path, RawQuery: query.Encode()}
		r, err := http.NewRequestWithContext(ctx, req.method, address.String(), bytes.NewReader(req.json))
		if err != nil {
			return withoutURL(err)
		}
		r.Header = header
		resp, err := roundTrip(patient{transport, w.timeout}, r)
		if err != nil {
			return err
		}
		return use(resp)
	})
}

// logIn adds the caller's proof to a request, and returns what must carry that request.
func (w *webService) logIn(ctx context.Context, query url.Values, header http.Header) (http.RoundTripper, error) {
	token := w.who.selectToken(ctx, w.tokenKind, w.tokenServices, w.addrs)
	l, err := w.pool.loginFor(w.who, token, w.tokenKind, w.name)
	switch {
	case err != nil:
		return nil, err
	case token != nil && w.tokenHeader != "":
		header.Set(w.tokenHeader, tokens.EncodeText(token))
	case token != nil:
		query.Set("delegation", tokens.EncodeText(token))
	case l.Kerberos == nil:
		query.Set("user.name", l.User)
	}
	if l.DoAs != "" {
		query.Set(w.doAs, l.DoAs)
	}
	return l.Kerberos.Transport(w.pool.clusterHTTP), nil
}

func (w *webService) tokenRequest(method, op, name, value string) webRequest {
	return webRequest{method: method, path: "/", query: url.Values{"op": {op}, name: {value}}}
}

// getToken returns nil if the server issues none.
func (w *webService) getToken(ctx context.Context, renewer string) (*pb.Token, error) {
	var reply struct{ Token *struct{ URLString string } }
	if err := w.call(ctx, w.tokenRequest(http.MethodGet, "GETDELEGATIONTOKEN", "renewer", renewer), &reply); err != nil || reply.Token == nil {
		return nil, err
	}
	return tokens.DecodeText(reply.Token.URLString)
}

func (w *webService) renewToken(ctx context.Context, token *pb.Token) (time.Time, error) {
	var reply struct{ Long int64 }
	err := w.call(ctx, w.tokenRequest(http.MethodPut, "RENEWDELEGATIONTOKEN", "token", tokens.EncodeText(token)), &reply)
	return time.UnixMilli(reply.Long), err
}

func (w *webService) cancelToken(ctx context.Context, token *pb.Token) error {
	return w.call(ctx, w.tokenRequest(http.MethodPut, "CANCELDELEGATIONTOKEN", "token", tokens.EncodeText(token)), nil)
}
