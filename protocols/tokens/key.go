// Package tokens signs and checks YARN's tokens, and reads and writes the
// bundles in which jobs carry them.
package tokens

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// The kinds of token.
const (
	KindAMRM           = "YARN_AM_RM_TOKEN"
	KindNM             = "NMToken"
	KindContainer      = "ContainerToken"
	KindRMDelegation   = "RM_DELEGATION_TOKEN"
	KindHDFSDelegation = "HDFS_DELEGATION_TOKEN"
)

// Key is a secret that signs tokens. Its id rides in each token's identifier.
// A key never changes once made.
type Key struct {
	ID     int32
	Secret []byte
}

// HMAC takes a key of any length, and Java's side passes ours on as it is. This
// one matches the hash's size, where Hadoop's own have 8 bytes.
const secretSize = sha1.Size

// NewKey returns a key with a fresh secret.
func NewKey(id int32) *Key {
	key := &Key{ID: id, Secret: make([]byte, secretSize)}
	rand.Read(key.Secret)
	return key
}

// FirstKey returns a key with a random id. A NodeManager ignores a key whose id
// it already holds, so a restarted ResourceManager must not count from the same start.
func FirstKey() *Key {
	var id [4]byte
	rand.Read(id[:])
	return NewKey(int32(binary.BigEndian.Uint32(id[:])))
}

// KeyFromProto reads the wire form; nil gives nil.
func KeyFromProto(p *pb.MasterKey) *Key {
	if p == nil {
		return nil
	}
	return &Key{ID: p.GetKeyId(), Secret: p.GetBytes()}
}

// Proto returns the wire form; nil gives nil.
func (k *Key) Proto() *pb.MasterKey {
	if k == nil {
		return nil
	}
	return &pb.MasterKey{KeyId: new(k.ID), Bytes: k.Secret}
}

// String leaves out the secret, so that no log can hold it.
func (k *Key) String() string { return fmt.Sprintf("key %d", k.ID) }

// Password returns the password of the token with that encoded identifier.
func (k *Key) Password(identifier []byte) []byte {
	mac := hmac.New(sha1.New, k.Secret)
	mac.Write(identifier)
	return mac.Sum(nil)
}

// Issue returns a signed token. The identifier must already hold the key's id.
func (k *Key) Issue(kind, service string, identifier proto.Message) *pb.Token {
	// Java checks the signature against its own encoding of what it parsed, which is
	// in field order, as this is. With AllowPartial, a proto2 message always encodes.
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(identifier)
	return &pb.Token{Identifier: encoded, Password: k.Password(encoded), Kind: &kind, Service: &service}
}

// Signed reports whether the key signed the token. A nil key signed nothing.
func (k *Key) Signed(token *pb.Token) bool {
	return k != nil && hmac.Equal(k.Password(token.GetIdentifier()), token.GetPassword())
}

// Find returns the key with that id, or nil. It passes over nil keys.
func Find(id int32, keys ...*Key) *Key {
	for _, key := range keys {
		if key != nil && key.ID == id {
			return key
		}
	}
	return nil
}
