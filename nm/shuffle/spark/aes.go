package spark

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Each side of Spark's key exchange sends a fresh X25519 key, sealed under the
// application's secret. The session's key comes from the two.

const keySize = 16 // also of salts and counters

// A sealedKey is one side's message.
type sealedKey struct {
	appID        string
	salt, sealed []byte
}

func parseSealedKey(body []byte) (sealedKey, error) {
	d := &decoder{rest: body}
	d.byte()
	k := sealedKey{d.text(), d.bytes(), d.bytes()}
	return k, d.err
}

func (k sealedKey) encode() message {
	return message{keyExchange}.text(k.appID).bytes(k.salt).bytes(k.sealed)
}

// cipher binds the key to all that has been said before it.
func (k sealedKey) cipher(secret string, transcript []byte) (gcm cipher.AEAD, context []byte, err error) {
	context = slices.Concat([]byte(k.appID), k.salt, transcript)
	key, err := hkdf.Key(sha256.New, []byte(secret), k.salt, string(context), keySize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, nil, err
	}
	gcm, err = cipher.NewGCMWithRandomNonce(block)
	return gcm, context, err
}

func (k sealedKey) open(secret string, transcript []byte) (*ecdh.PublicKey, error) {
	gcm, context, err := k.cipher(secret, transcript)
	if err != nil {
		return nil, err
	}
	public, err := gcm.Open(nil, nil, k.sealed, context)
	if err != nil {
		return nil, errors.New("the client does not have the application's secret")
	}
	return ecdh.X25519().NewPublicKey(public)
}

func newSealedKey(appID, secret string, transcript []byte) (*ecdh.PrivateKey, sealedKey, error) {
	k := sealedKey{appID: appID, salt: make([]byte, keySize)}
	_, _ = rand.Read(k.salt) // It never fails.
	private, keyErr := ecdh.X25519().GenerateKey(nil)
	gcm, context, err := k.cipher(secret, transcript)
	if err = errors.Join(keyErr, err); err == nil {
		k.sealed = gcm.Seal(nil, nil, private.PublicKey().Bytes(), context)
	}
	return private, k, err
}

func (c *connection) exchangeKeys(body []byte) (reply message, ciphers *cipherPair, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %w", errFinal, err)
		}
	}()
	theirs, err := parseSealedKey(body)
	if err != nil {
		return nil, nil, err
	}
	secret, err := c.secret(theirs.appID)
	if err != nil {
		return nil, nil, err
	}
	public, err := theirs.open(secret, nil)
	if err != nil {
		return nil, nil, err
	}
	private, ours, err := newSealedKey(theirs.appID, secret, theirs.encode())
	if err != nil {
		return nil, nil, err
	}
	reply = ours.encode()
	if ciphers, err = aesCiphers(private, public, append(theirs.encode(), reply...), c.settings.AESVersion, "outputIv", "inputIv"); err == nil {
		c.login = login{appID: theirs.appID, done: true}
	}
	return reply, ciphers, err
}

// aesCiphers takes the names from which the counters of the two directions are derived.
func aesCiphers(private *ecdh.PrivateKey, public *ecdh.PublicKey, transcript []byte, version int, in, out string) (*cipherPair, error) {
	shared, err := private.ECDH(public)
	if err != nil {
		return nil, err
	}
	derive := func(name string) []byte {
		derived, deriveErr := hkdf.Key(sha256.New, shared, transcript, name, keySize)
		err = errors.Join(err, deriveErr)
		return derived
	}
	key, inCounter, outCounter := shared, derive(in), derive(out)
	if version > 1 {
		key = derive("derivedKey")
	}
	block, keyErr := aes.NewCipher(key)
	if err = errors.Join(err, keyErr); err != nil {
		return nil, err
	}
	sealer := cipher.NewCTR(block, outCounter)
	return &cipherPair{
		seal: func(plain []byte) []byte {
			sealer.XORKeyStream(plain, plain)
			return plain
		},
		open: func(sealed *bufio.Reader) io.Reader {
			return cipher.StreamReader{S: cipher.NewCTR(block, inCounter), R: sealed}
		},
	}, nil
}
