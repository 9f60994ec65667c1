package spark

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// login is how far a connection has come in proving an application's secret.
type login struct {
	appID string
	done  bool
	sasl  *hadooprpc.DigestServer
}

// A cipherPair protects all that follows a login.
type cipherPair struct {
	seal func(plain []byte) []byte
	open func(sealed *bufio.Reader) io.Reader
}

func (c *connection) mustLogIn() bool { return c.settings.Authenticate && !c.login.done }

// authorize confines a client that has logged in to its own application.
func (c *connection) authorize(appID string) error {
	switch {
	case c.mustLogIn():
		return errNoLogin
	case c.login.done && appID != c.login.appID:
		return fmt.Errorf("Client for %s not authorized for application %.100s.", c.login.appID, appID)
	}
	return nil
}

var errNoLogin = errors.New("this node has spark.authenticate on, so the application needs it too")

// logIn answers one step. A client whose key exchange is declined goes on with
// SASL on the same connection, unless its own settings forbid that.
func (c *connection) logIn(id int64, body []byte) error {
	var result message
	var ciphers *cipherPair
	var err error
	switch kind := (&decoder{rest: body}).byte(); {
	case kind == keyExchange && c.settings.AES:
		result, ciphers, err = c.exchangeKeys(body)
	case kind == keyExchange:
		err = errors.New("spark.network.crypto.enabled is off on this node")
	case kind == retiredChallenge:
		err = errors.New("the AES login of Spark before 3.1.3 is not supported, since it leaks its key")
	case kind != saslMessage:
		err = errNoLogin
	case c.settings.AESOnly:
		err = fmt.Errorf("%w: this node has spark.network.crypto.saslFallback off, so the application needs spark.network.crypto.enabled", errFinal)
	default:
		result, ciphers, err = c.stepSASL(&decoder{rest: body[1:]})
	}
	if c.reply(id, result, err); errors.Is(err, errFinal) {
		return err
	}
	if ciphers != nil {
		c.out.Seal(ciphers.seal)
		c.in = bufio.NewReader(ciphers.open(c.in))
	}
	return nil
}

const (
	saslRealm, saslURI = "default", "null/default"
	saslUser           = "sparkSaslUser"

	// saslPiece keeps each sealed piece within DIGEST-MD5's default buffer.
	saslPiece = 60 << 10
)

// stepSASL takes the client's empty first message, or its response to the challenge.
func (c *connection) stepSASL(d *decoder) (message, *cipherPair, error) {
	appID, _ := d.text(), d.int32()
	if d.err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errFinal, d.err)
	}
	if c.login.sasl == nil {
		qops := []string{"auth-conf", "auth"}
		if c.settings.AlwaysEncrypt {
			qops = qops[:1]
		}
		c.login = login{appID: appID, sasl: hadooprpc.NewDigestServer(saslRealm, saslURI, qops)}
		return c.login.sasl.Challenge(), nil, nil
	}
	proof, layer, err := c.login.sasl.Verify(d.rest, func(name string) (string, error) {
		if name != saslText(saslUser) {
			return "", fmt.Errorf("%.100q is not Spark's SASL user", name)
		}
		secret, err := c.secret(c.login.appID)
		return saslText(secret), err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errFinal, err)
	}
	if c.login.done, c.login.sasl = true, nil; layer == nil {
		return proof, nil, nil
	}
	return proof, saslCiphers(layer), nil
}

// saslText is Base64 as Netty writes it, in lines of 76 characters.
func saslText(text string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), 57) {
		lines = append(lines, base64.StdEncoding.EncodeToString(line))
	}
	return strings.Join(lines, "\n")
}

type saslLayer interface {
	Wrap(message []byte) []byte
	Unwrap(wrapped []byte) ([]byte, error)
}

// saslCiphers carry the connection's bytes in frames of their own.
func saslCiphers(layer saslLayer) *cipherPair {
	return &cipherPair{
		seal: func(plain []byte) []byte {
			var sealed message
			for piece := range slices.Chunk(plain, saslPiece) {
				wrapped := layer.Wrap(piece)
				sealed = append(sealed.int64(int64(lengthSize+len(wrapped))), wrapped...)
			}
			return sealed
		},
		open: func(sealed *bufio.Reader) io.Reader { return &saslReader{sealed: sealed, layer: layer} },
	}
}

type saslReader struct {
	sealed *bufio.Reader
	layer  saslLayer
	plain  []byte
}

func (r *saslReader) Read(p []byte) (int, error) {
	for len(r.plain) == 0 {
		frame, err := readFrame(r.sealed, maxFrame)
		if err != nil {
			return 0, err
		}
		if r.plain, err = r.layer.Unwrap(frame); err != nil {
			return 0, fmt.Errorf("%w: %w", errMalformed, err)
		}
	}
	n := copy(p, r.plain)
	r.plain = r.plain[n:]
	return n, nil
}
