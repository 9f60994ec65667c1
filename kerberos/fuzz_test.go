package kerberos

import (
	"bytes"
	"net"
	"testing"
)

// recordedKDC is a connection that can only be read.
type recordedKDC struct {
	net.Conn
	said *bytes.Reader
}

func (k recordedKDC) Read(p []byte) (int, error) { return k.said.Read(p) }

func FuzzKDCFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ok"))
	f.Add([]byte("HTTP/1.1 400"))
	f.Fuzz(func(t *testing.T, said []byte) {
		reply, err := readReply(recordedKDC{said: bytes.NewReader(said)}, "tcp")
		if len(reply) > maxKDCReply || err == nil && !bytes.HasPrefix(said[4:], reply) {
			t.Errorf("read %d bytes, %v", len(reply), err)
		}
	})
}

func FuzzPrincipal(f *testing.F) {
	f.Add("rm/host@REALM")
	f.Add("a/b/c@@")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePrincipal(text); err == nil && p.Realm != "" {
			if again, err := principalOf(p.wire(), p.Realm); err != nil || again != p {
				t.Errorf("%q came back as %q, %v", text, again, err)
			}
		}
	})
}
