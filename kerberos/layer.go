package kerberos

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"hash"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/common"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The flags of a wrap token.
const (
	fromAcceptor = 1 << iota
	sealed
	acceptorSubkey
)

const (
	headerSize = 16
	blockSize  = aes.BlockSize
)

var errTampered = errors.New("GSSAPI: a message was altered, repeated or lost")

// A Layer signs or seals the messages after a login. Append and Unwrap may run at the same time, but each only once at a time.
//
// gokrb5 derives its keys anew for each message, which costs ten times what the rest does, so the encryption is here.
type Layer struct {
	key     types.EncryptionKey
	out, in direction
}

type direction struct {
	flags byte
	seq   uint64

	block   cipher.Block // nil unless messages are sealed
	mac     hash.Hash
	macSize int
	macLast bool // RFC 8009 signs the ciphertext, and RFC 3962 the plain text
	sum     [48]byte
}

// prepare derives the keys, to seal or only to sign.
func (l *Layer) prepare(seal bool) error {
	return errors.Join(l.out.prepare(l.key, seal), l.in.prepare(l.key, seal))
}

func (d *direction) prepare(key types.EncryptionKey, seal bool) error {
	e, err := crypto.GetEtype(key.KeyType)
	if err != nil || key.KeyType < etypeID.AES128_CTS_HMAC_SHA1_96 || key.KeyType > etypeID.AES256_CTS_HMAC_SHA384_192 || len(key.KeyValue) != 32-16*int(key.KeyType%2) {
		return errors.New("the session key is not an AES key")
	}
	usage := uint32(keyusage.GSSAPI_INITIATOR_SEAL)
	if d.flags&fromAcceptor != 0 {
		usage = keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	purpose := common.GetUsageKc(usage)
	if seal {
		d.flags, purpose = d.flags|sealed, common.GetUsageKi(usage)
		secret, err := e.DeriveKey(key.KeyValue, common.GetUsageKe(usage))
		if err == nil {
			d.block, err = aes.NewCipher(secret)
		}
		if err != nil {
			return err
		}
	}
	secret, err := e.DeriveKey(key.KeyValue, purpose)
	d.mac, d.macSize, d.macLast = hmac.New(e.GetHashFunc(), secret), e.GetHMACBitLength()/8, key.KeyType >= etypeID.AES128_CTS_HMAC_SHA256_128
	return err
}

// header appends the next token's header, with the given count of extra bytes and no rotation.
func (d *direction) header(b []byte, extra int) []byte {
	return binary.BigEndian.AppendUint64(append(b, 5, 4, d.flags, 0xff, byte(extra>>8), byte(extra), 0, 0), d.seq)
}

func (d *direction) sign(first, second []byte) []byte {
	d.mac.Reset()
	d.mac.Write(first)
	d.mac.Write(second)
	return d.mac.Sum(d.sum[:0])[:d.macSize]
}

var zeroBlock = make([]byte, blockSize)

// Append appends message to b in its protected form.
func (l *Layer) Append(b, message []byte) []byte {
	d := &l.out
	defer func() { d.seq++ }()
	b = slices.Grow(b, len(message)+3*headerSize+d.macSize)
	if d.block == nil {
		b = append(d.header(b, d.macSize), message...)
		signed := d.header(b, 0)[len(b):] // in spare room, which the signature then takes
		return append(b, d.sign(message, signed)...)
	}
	b = d.header(b, 0)
	start := len(b)
	b = d.header(append(append(b, zeroBlock...), message...), 0)
	body := b[start:]
	_, _ = rand.Read(body[:blockSize]) // it never fails
	if d.macLast {
		encryptCTS(d.block, body)
		return append(b, d.sign(zeroBlock, body)...)
	}
	mac := d.sign(body, nil)
	encryptCTS(d.block, body)
	return append(b, mac...)
}

// Unwrap checks the peer's next message and returns its content, overwriting token. After an error the layer is of no more use.
func (l *Layer) Unwrap(token []byte) ([]byte, error) {
	d := &l.in
	if len(token) < headerSize+d.macSize {
		return nil, errTampered
	}
	header, body := token[:headerSize], token[headerSize:]
	extra := int(binary.BigEndian.Uint16(header[4:]))
	if turn := int(binary.BigEndian.Uint16(header[6:])) % len(body); turn > 0 { // as Windows does
		copy(body, slices.Concat(body[turn:], body[:turn]))
	}
	header[6], header[7] = 0, 0
	var room [headerSize]byte
	ok := bytes.Equal(header, d.header(room[:0], extra))
	d.seq++
	body, mac := body[:len(body)-d.macSize], body[len(body)-d.macSize:]
	switch {
	case d.block == nil:
		header[4], header[5] = 0, 0
		ok = ok && extra == d.macSize && hmac.Equal(mac, d.sign(body, header))
	case !ok || len(body) < blockSize+extra+headerSize:
		ok = false
	default:
		ok = !d.macLast || hmac.Equal(mac, d.sign(zeroBlock, body))
		decryptCTS(d.block, body)
		ok = ok && (d.macLast || hmac.Equal(mac, d.sign(body, nil))) && bytes.HasSuffix(body, header)
		body = body[blockSize : len(body)-headerSize-extra]
	}
	if !ok {
		return nil, errTampered
	}
	return body, nil
}

// encryptCTS is CBC from a zero vector, with the last two blocks swapped and the last cut short (RFC 3962). It needs over one block.
func encryptCTS(block cipher.Block, data []byte) {
	whole, previous := (len(data)-1)/blockSize*blockSize, zeroBlock
	for chunk := range slices.Chunk(data[:whole], blockSize) {
		subtle.XORBytes(chunk, chunk, previous)
		block.Encrypt(chunk, chunk)
		previous = chunk
	}
	for i, plain := range data[whole:] {
		data[whole+i], previous[i] = previous[i], previous[i]^plain
	}
	block.Encrypt(previous, previous)
}

func decryptCTS(block cipher.Block, data []byte) {
	whole := (len(data) - 1) / blockSize * blockSize
	last := data[whole-blockSize : whole]
	block.Decrypt(last, last)
	for i, stolen := range data[whole:] {
		data[whole+i], last[i] = last[i]^stolen, stolen
	}
	for end := whole; end > 0; end -= blockSize {
		chunk := data[end-blockSize : end]
		if block.Decrypt(chunk, chunk); end > blockSize {
			subtle.XORBytes(chunk, chunk, data[end-2*blockSize:])
		}
	}
}
