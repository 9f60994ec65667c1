package tokens

import (
	"crypto/hmac"
	"crypto/sha1"
	"hash"

	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
)

// Stamp signs tokens as they are being encoded. It keeps the state of the last key's HMAC,
// which costs more to set up than to use. The zero value is ready, for one goroutine.
type Stamp struct {
	key *Key
	mac hash.Hash
	sum [sha1.Size]byte
}

// Seal closes a Token's identifier, which was opened as field 1 at start, and appends its other fields.
func (s *Stamp) Seal(b []byte, start int, key *Key, kind, service string) []byte {
	s.digest(key, b[start:])
	b, password := pbwire.Open(pbwire.Close(b, start), 2)
	b = pbwire.Close(s.mac.Sum(b), password)
	return pbwire.Bytes(pbwire.Bytes(b, 3, kind), 4, service)
}

// Signed is [Key.Signed] for a token's two parts.
func (s *Stamp) Signed(key *Key, identifier, password []byte) bool {
	if key == nil {
		return false
	}
	s.digest(key, identifier)
	return hmac.Equal(s.mac.Sum(s.sum[:0]), password)
}

func (s *Stamp) digest(key *Key, identifier []byte) {
	if s.key != key && (s.key == nil || !hmac.Equal(s.key.Secret, key.Secret)) {
		s.key, s.mac = key, hmac.New(sha1.New, key.Secret)
	}
	s.mac.Reset()
	s.mac.Write(identifier)
}
