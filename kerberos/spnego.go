package kerberos

import (
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	der "golang.org/x/crypto/cryptobyte/asn1"
)

const (
	webService = "HTTP"
	// Negotiate is SPNEGO's scheme in HTTP headers.
	Negotiate = "Negotiate"
)

var spnegoOID = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 2}

func field(n uint8) der.Tag { return der.Tag(n).Constructed().ContextSpecific() }

// nest adds the content within each of the tags, the first outermost.
func nest(b *cryptobyte.Builder, content func(*cryptobyte.Builder), tags ...der.Tag) {
	if len(tags) == 0 {
		content(b)
		return
	}
	b.AddASN1(tags[0], func(b *cryptobyte.Builder) { nest(b, content, tags[1:]...) })
}

// enter reads into each of the tags in turn, passing over other elements.
func enter(s cryptobyte.String, tags ...der.Tag) (cryptobyte.String, bool) {
	for _, want := range tags {
		var inner cryptobyte.String
		for tag := der.Tag(0); tag != want; {
			if !s.ReadAnyASN1(&inner, &tag) {
				return nil, false
			}
		}
		s = inner
	}
	return s, true
}

// negotiateToken returns the token in an Authorization or WWW-Authenticate header.
func negotiateToken(header string) (token []byte, ok bool, err error) {
	scheme, text, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, Negotiate) {
		return nil, false, nil
	}
	token, err = base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	return token, true, err
}

func negotiateHeader(token []byte) string {
	return Negotiate + " " + base64.StdEncoding.EncodeToString(token)
}

// ErrNoNegotiation is the error for a request that does not try SPNEGO.
var ErrNoNegotiation = errors.New("Authentication required")

// AcceptHTTP checks an Authorization header, and returns the client and any WWW-Authenticate header
// for the reply. Hadoop's own client sends Kerberos's token without SPNEGO around it.
func (a *Acceptor) AcceptHTTP(authorization string, from netip.Addr) (client Principal, reply string, err error) {
	token, ok, err := negotiateToken(authorization)
	if !ok {
		return Principal{}, "", ErrNoNegotiation
	}
	oid, rest, ok := cutMechanism(token)
	if err != nil || !ok {
		return Principal{}, "", errors.New("the Negotiate token is not Kerberos's; run kinit, and use the host's full name")
	}
	var chosen asn1.ObjectIdentifier // Windows has an OID of its own for Kerberos, and wants it back
	if oid.Equal(spnegoOID) {
		offered, _ := enter(rest, field(0), der.SEQUENCE, field(0), der.SEQUENCE)
		if token, ok = enter(rest, field(0), der.SEQUENCE, field(2), der.OCTET_STRING); !ok || !offered.ReadASN1ObjectIdentifier(&chosen) {
			return Principal{}, "", errMalformed
		}
	}
	login, err := a.accept(token, from)
	if err != nil {
		return Principal{}, "", err
	}
	if token = login.proof; chosen != nil {
		if token, err = completion(chosen, login.proof); err != nil {
			return Principal{}, "", errMalformed
		}
	}
	if token != nil {
		reply = negotiateHeader(token)
	}
	return login.client, reply, nil
}

func completion(mechanism asn1.ObjectIdentifier, proof []byte) ([]byte, error) {
	var b cryptobyte.Builder
	nest(&b, func(b *cryptobyte.Builder) {
		nest(b, func(b *cryptobyte.Builder) { b.AddASN1Enum(0) }, field(0))
		nest(b, func(b *cryptobyte.Builder) { b.AddASN1ObjectIdentifier(mechanism) }, field(1))
		if proof != nil {
			nest(b, func(b *cryptobyte.Builder) { b.AddASN1OctetString(proof) }, field(2))
		}
	}, field(1), der.SEQUENCE)
	return b.Bytes()
}

func proposal(token []byte) []byte {
	var b cryptobyte.Builder
	b.AddASN1(tagGSS, func(b *cryptobyte.Builder) {
		b.AddASN1ObjectIdentifier(spnegoOID)
		nest(b, func(b *cryptobyte.Builder) {
			nest(b, func(b *cryptobyte.Builder) { b.AddASN1ObjectIdentifier(mechanismOID) }, field(0), der.SEQUENCE)
			nest(b, func(b *cryptobyte.Builder) { b.AddASN1OctetString(token) }, field(2))
		}, field(0), der.SEQUENCE)
	})
	return b.BytesOrPanic() // only a fixed-size builder fails
}

// Transport returns base with SPNEGO: a request that is challenged goes again with a ticket for
// HTTP/host, if its body can be read again. A nil login gives base itself.
func (l *Login) Transport(base http.RoundTripper) http.RoundTripper {
	if l == nil {
		return base
	}
	return transport{login: l, base: base}
}

// Volunteering is [Login.Transport] for servers that never challenge. Each request goes with a
// ticket for the service, in which [HostPattern] is the request's host, if the KDC gives one.
func (l *Login) Volunteering(base http.RoundTripper, service Principal) http.RoundTripper {
	return transport{l, base, service}
}

type transport struct {
	login   *Login
	base    http.RoundTripper
	unasked Principal
}

func withToken(req *http.Request, token []byte) *http.Request {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", negotiateHeader(proposal(token)))
	return req
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.unasked.Primary != "" {
		if _, token, err := t.login.initiate(req.Context(), t.unasked.On(req.URL.Hostname())); err == nil {
			req = withToken(req, token)
		}
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || req.Body != nil && req.Body != http.NoBody && req.GetBody == nil ||
		!slices.ContainsFunc(resp.Header.Values("WWW-Authenticate"), func(h string) bool { _, ok, _ := negotiateToken(h); return ok }) {
		return resp, err
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the connection serves again
	_ = resp.Body.Close()

	ctx, service := req.Context(), Principal{Primary: webService, Instance: strings.ToLower(req.URL.Hostname())}
	if addr, err := netip.ParseAddr(service.Instance); err == nil {
		service.Instance = NamesOf(ctx, addr)[0]
	}
	_, token, err := t.login.initiate(ctx, service)
	if err != nil && !errors.Is(err, ErrNoKDC) { // the name may be an alias
		if canonical := CanonicalHost(ctx, service.Instance); canonical != service.Instance {
			service.Instance = canonical
			_, token, err = t.login.initiate(ctx, service)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("SPNEGO: %w", err)
	}
	again := withToken(req, token)
	if req.GetBody != nil {
		if again.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	resp, err = t.base.RoundTrip(again)
	if err == nil && (resp.StatusCode == http.StatusUnauthorized || resp.Header.Get("WWW-Authenticate") == Negotiate) {
		t.login.Forget(service)
	}
	return resp, err
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach the base.
func (t transport) CloseIdleConnections() { (&http.Client{Transport: t.base}).CloseIdleConnections() }
