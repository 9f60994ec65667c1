package digest

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
)

const (
	cipher3DES = "3des"
	cipherRC4  = "rc4"

	// These names of the two directions go into the keys.
	toServer = "client-to-server"
	toClient = "server-to-client"

	macSize     = 10
	trailerSize = 6 // the message type and the sequence number
	messageType = 1
)

// ciphers lists the two that Java ranks as strong, in its order. Every Java
// offers both, so the RFC's 40- and 56-bit ones are never needed.
func ciphers() []string { return []string{cipher3DES, cipherRC4} }

// errTampered covers every fault, so that a peer can't tell bad padding from
// a bad signature.
var errTampered = errors.New("DIGEST-MD5: a message was altered, repeated or lost")

// Layer signs, and under [AuthConf] encrypts, the messages after a login.
// Wrap and Unwrap may run at the same time, but each only once at a time.
type Layer struct{ out, in direction }

type direction struct {
	mac       hash.Hash
	seq       uint32
	crypt     func(dst, src []byte) // nil under AuthInt; its state runs on across messages
	blockSize int                   // zero if the cipher needs no padding

	sum     [md5.Size]byte // room for what sign returns
	trailer [trailerSize]byte
}

func (e *exchange) layer(out, in string) *Layer {
	if e.qop == Auth {
		return nil
	}
	return &Layer{e.direction(out, cipher.NewCBCEncrypter), e.direction(in, cipher.NewCBCDecrypter)}
}

func (e *exchange) direction(name string, cbc func(cipher.Block, []byte) cipher.BlockMode) direction {
	d := direction{mac: hmac.New(md5.New, e.key("Digest session key to "+name+" signing key magic constant"))}
	if e.qop != AuthConf {
		return d
	}
	// The constructors fail only on a key of the wrong length.
	key := e.key("Digest H(A1) to " + name + " sealing key magic constant")
	if e.cipher == cipherRC4 {
		stream, _ := rc4.NewCipher(key)
		d.crypt = stream.XORKeyStream
		return d
	}
	block, _ := des.NewTripleDESCipher(slices.Concat(desKey(key[:7]), desKey(key[7:14]), desKey(key[:7])))
	d.crypt, d.blockSize = cbc(block, key[8:]).CryptBlocks, des.BlockSize
	return d
}

func (e *exchange) key(purpose string) []byte {
	key := md5.Sum(append(e.secret[:], purpose...))
	return key[:]
}

// desKey spreads 56 bits over 8 bytes. DES ignores the lowest bit of each.
func desKey(seven []byte) []byte {
	bits := binary.BigEndian.Uint64(append([]byte{0}, seven...))
	key := make([]byte, 8)
	for i := range key {
		key[i] = byte(bits>>(49-7*i)) << 1
	}
	return key
}

// sign returns the signature and the trailer of the direction's next message.
func (d *direction) sign(message []byte) (mac, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32(append(d.trailer[:0], 0, messageType), d.seq)
	d.seq++
	d.mac.Reset()
	d.mac.Write(trailer[2:])
	d.mac.Write(message)
	return d.mac.Sum(d.sum[:0])[:macSize], trailer
}

// Wrap returns message in its protected form.
func (l *Layer) Wrap(message []byte) []byte { return l.Append(nil, message) }

// Append appends message to b in its protected form.
func (l *Layer) Append(b, message []byte) []byte {
	d := &l.out
	mac, trailer := d.sign(message)
	start := len(b)
	b = append(slices.Grow(b, len(message)+d.blockSize+macSize+trailerSize), message...)
	if d.blockSize > 0 {
		n := d.blockSize - (len(message)+macSize)%d.blockSize
		for range n {
			b = append(b, byte(n))
		}
	}
	if b = append(b, mac...); d.crypt != nil {
		d.crypt(b[start:], b[start:])
	}
	return append(b, trailer...)
}

// Unwrap checks the peer's next message and returns its content, overwriting
// wrapped. After an error the layer is of no more use.
func (l *Layer) Unwrap(wrapped []byte) ([]byte, error) {
	d := &l.in
	end := len(wrapped) - trailerSize
	if end < macSize || d.blockSize > 0 && end%d.blockSize != 0 {
		return nil, errTampered
	}
	if d.crypt != nil {
		d.crypt(wrapped[:end], wrapped[:end])
	}
	message, padded := wrapped[:end-macSize], true
	if d.blockSize > 0 {
		message, padded = unpad(message, d.blockSize)
	}
	mac, trailer := d.sign(message)
	if !hmac.Equal(wrapped[end-macSize:], append(mac, trailer...)) || !padded {
		return nil, errTampered
	}
	return message, nil
}

// unpad takes the padding off a message that is not empty.
func unpad(message []byte, blockSize int) ([]byte, bool) {
	last := message[len(message)-1:]
	n := int(last[0])
	if n < 1 || n > blockSize || !bytes.HasSuffix(message, bytes.Repeat(last, n)) {
		return message, false
	}
	return message[:len(message)-n], true
}
