// Package digest is SASL's DIGEST-MD5 mechanism (RFC 2831) as Java speaks it.
// Its hash and ciphers are old, but they are what Hadoop's token login uses.
package digest

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The qualities of protection.
const (
	Auth     = "auth"
	AuthInt  = "auth-int"
	AuthConf = "auth-conf"
)

// nonceCount is fixed, since a nonce serves one login.
const nonceCount = "00000001"

// exchange holds what both sides put into their proofs.
type exchange struct {
	realm, uri, qop, cipher string
	nonce, cnonce           string
	secret                  [md5.Size]byte // the RFC's H(A1)
}

func (e *exchange) deriveSecret(name, password string) {
	inner := md5.Sum([]byte(name + ":" + e.realm + ":" + password))
	e.secret = md5.Sum([]byte(string(inner[:]) + ":" + e.nonce + ":" + e.cnonce))
}

func (e *exchange) clientProof() string { return e.proof("AUTHENTICATE") }
func (e *exchange) serverProof() string { return e.proof("") }

func (e *exchange) proof(verb string) string {
	a2 := verb + ":" + e.uri
	if e.qop != Auth {
		a2 += ":" + strings.Repeat("0", 32)
	}
	return hexMD5(strings.Join([]string{hex.EncodeToString(e.secret[:]), e.nonce, nonceCount, e.cnonce, e.qop, hexMD5(a2)}, ":"))
}

func hexMD5(s string) string {
	sum := md5.Sum([]byte(s))
	return hex.EncodeToString(sum[:])
}

func sameProof(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// Server is the server's side of one login.
type Server struct {
	exchange
	qops []string
}

// NewServer starts a login that may end in any of qops.
func NewServer(realm, uri string, qops []string) *Server {
	return &Server{exchange{realm: realm, uri: uri, nonce: rand.Text()}, qops}
}

// Challenge returns the message that opens the login.
func (s *Server) Challenge() []byte {
	challenge := fmt.Appendf(nil, "realm=%s,nonce=%s,qop=%s,charset=utf-8,", quote(s.realm), quote(s.nonce), quote(strings.Join(s.qops, ",")))
	if slices.Contains(s.qops, AuthConf) {
		challenge = fmt.Appendf(challenge, "cipher=%s,", quote(strings.Join(ciphers(), ",")))
	}
	return append(challenge, "algorithm=md5-sess"...)
}

// Verify checks the client's response against the password of the name in it.
// It returns the server's own proof, and the layer for what follows, which is
// nil under [Auth]. An error from passwordOf is returned as it is.
func (s *Server) Verify(response []byte, passwordOf func(name string) (string, error)) (proof []byte, layer *Layer, err error) {
	d, err := parseDirectives(response)
	if err != nil {
		return nil, nil, err
	}
	if err := s.accept(d); err != nil {
		return nil, nil, err
	}
	password, err := passwordOf(d["username"])
	if err != nil {
		return nil, nil, err
	}
	s.deriveSecret(d["username"], password)
	if !sameProof(d["response"], s.clientProof()) {
		return nil, nil, violation("Mismatched response.")
	}
	return []byte("rspauth=" + s.serverProof()), s.layer(toClient, toServer), nil
}

// accept takes the client's choices, if they are among those offered.
func (s *Server) accept(d directives) error {
	s.cnonce, s.qop, s.cipher = d["cnonce"], d.or("qop", Auth), d["cipher"]
	switch {
	case d["username"] == "" || s.cnonce == "":
		return violation("Missing username or cnonce.")
	case d["nonce"] != s.nonce || d.or("nc", nonceCount) != nonceCount:
		return violation("Mismatched nonce.")
	case d["realm"] != s.realm || d["digest-uri"] != s.uri:
		return violation("Mismatched realm or URI.")
	case d["authzid"] != "":
		return errors.New("DIGEST-MD5: a token cannot act as another user")
	case s.qop == "" || !slices.Contains(s.qops, s.qop):
		return fmt.Errorf("DIGEST-MD5: server does not support qop %q", s.qop)
	case s.qop == AuthConf && !slices.Contains(ciphers(), s.cipher):
		return fmt.Errorf("DIGEST-MD5: server does not support cipher %q", s.cipher)
	}
	return nil
}

// violation starts with the words that operators know from Java.
func violation(what string) error {
	return errors.New("DIGEST-MD5: digest response format violation. " + what)
}

// Client is the client's side of one login.
type Client struct {
	Name, Password string
	// URI is the service's name, a slash and its host.
	URI string
	// QOPs lists the acceptable qualities of protection, best first.
	QOPs []string

	exchange
}

// Respond answers the server's challenge.
func (c *Client) Respond(challenge []byte) ([]byte, error) {
	d, err := parseDirectives(challenge)
	if err != nil {
		return nil, err
	}
	if d["nonce"] == "" || d["algorithm"] != "md5-sess" {
		return nil, errors.New("DIGEST-MD5: the challenge lacks a nonce or the md5-sess algorithm")
	}
	c.exchange = exchange{realm: d["realm"], uri: c.URI, nonce: d["nonce"], cnonce: rand.Text()}
	offered := d.or("qop", Auth)
	if c.qop = firstOffered(c.QOPs, offered); c.qop == "" {
		return nil, fmt.Errorf("DIGEST-MD5: No common protection layer: the server offers %q and the client takes %q", offered, strings.Join(c.QOPs, ","))
	}
	c.deriveSecret(c.Name, c.Password)
	response := fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=%s",
		quote(c.Name), quote(c.realm), quote(c.nonce), nonceCount, quote(c.cnonce), quote(c.uri), c.clientProof(), c.qop)
	if c.qop != AuthConf {
		return response, nil
	}
	if c.cipher = firstOffered(ciphers(), d["cipher"]); c.cipher == "" {
		return nil, fmt.Errorf("DIGEST-MD5: none of the server's ciphers (%q) is supported", d["cipher"])
	}
	return fmt.Appendf(response, ",cipher=%s", quote(c.cipher)), nil
}

// Finish checks that the server knows the password too. It returns the layer
// for what follows, which is nil under [Auth].
func (c *Client) Finish(proof []byte) (*Layer, error) {
	d, err := parseDirectives(proof)
	if err != nil {
		return nil, err
	}
	if !sameProof(d["rspauth"], c.serverProof()) {
		return nil, errors.New("DIGEST-MD5: the server does not know the token's password")
	}
	return c.layer(toServer, toClient), nil
}

// firstOffered returns the first of wanted that is in the comma list offered.
func firstOffered(wanted []string, offered string) string {
	list := strings.Fields(strings.ReplaceAll(offered, ",", " "))
	for _, w := range wanted {
		if slices.Contains(list, w) {
			return w
		}
	}
	return ""
}
