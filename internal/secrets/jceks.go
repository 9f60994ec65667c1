package secrets

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"unicode/utf16"
)

var (
	errNotJCEKS      = errors.New("it is not a JCEKS store, or is damaged")
	errStorePassword = errors.New("its password is wrong, or it is damaged; set HADOOP_CREDSTORE_PASSWORD or hadoop.security.credstore.java-keystore-provider.password-file")
)

// The kinds of entry in a store.
const (
	privateKeyEntry = 1 + iota
	certificateEntry
	secretKeyEntry
)

// maxIterations is Java's own limit.
const maxIterations = 5_000_000

// secretInJCEKS returns the secret key under an alias, which `hadoop credential` uses for a password's bytes.
func secretInJCEKS(data []byte, password, alias string) (secret string, found bool, err error) {
	if !bytes.HasPrefix(data, []byte{0xce, 0xce, 0xce, 0xce, 0, 0, 0, 2}) || len(data) < 12+sha1.Size {
		return "", false, errNotJCEKS
	}
	data, sum := data[:len(data)-sha1.Size], data[len(data)-sha1.Size:]
	wide, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(password))) // a slice of numbers always fits
	if want := sha1.Sum(slices.Concat(wide, []byte("Mighty Aphrodite"), data)); subtle.ConstantTimeCompare(want[:], sum) == 0 {
		return "", false, errStorePassword
	}
	sealed, err := findSealed(data[8:], alias)
	if sealed == nil {
		return "", false, err
	}
	secret, err = unseal(sealed[0], sealed[1], password)
	return secret, true, err
}

// findSealed returns the parameters and the ciphertext of an entry.
func findSealed(entries []byte, alias string) ([][]byte, error) {
	r := &javaReader{rest: entries}
	certificate := func() { r.text(); r.take(r.number(4)) }
	for n := r.number(4); n > 0 && !r.failed; n-- {
		kind, name := r.number(4), r.text()
		r.take(8) // its date
		switch kind {
		case privateKeyEntry:
			r.take(r.number(4))
			for n := r.number(4); n > 0 && !r.failed; n-- {
				certificate()
			}
		case certificateEntry:
			certificate()
		case secretKeyEntry:
			if arrays := r.byteArrays(); name == alias && len(arrays) == 2 {
				return arrays, nil
			}
		default:
			r.failed = true
		}
	}
	if r.failed {
		return nil, errNotJCEKS
	}
	return nil, nil
}

// unsealed spares a second derivation, which takes tens of milliseconds by design.
var unsealed sync.Map

// unseal undoes Java's PBEWithMD5AndTripleDES.
func unseal(parameters, ciphertext []byte, password string) (string, error) {
	id := [3]string{string(parameters), string(ciphertext), password}
	if secret, ok := unsealed.Load(id); ok {
		return secret.(string), nil
	}
	var p struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || len(p.Salt) != 8 || p.Iterations < 1 || p.Iterations > maxIterations || len(ciphertext)%des.BlockSize != 0 {
		return "", errNotJCEKS
	}
	if bytes.Equal(p.Salt[:4], p.Salt[4:]) {
		slices.Reverse(p.Salt[:4])
	}
	var halves [2][md5.Size]byte
	var both sync.WaitGroup
	for i := range halves {
		both.Go(func() {
			input := slices.Concat(p.Salt[4*i:4*i+4], []byte(password))
			for range p.Iterations {
				halves[i] = md5.Sum(input)
				input = append(append(input[:0], halves[i][:]...), password...)
			}
		})
	}
	both.Wait()
	key := slices.Concat(halves[0][:], halves[1][:])
	block, _ := des.NewTripleDESCipher(key[:24]) // the length is right
	plain := make([]byte, len(ciphertext))
	cipher.NewCBCDecrypter(block, key[24:]).CryptBlocks(plain, ciphertext)
	arrays := (&javaReader{rest: plain}).byteArrays() // the padding follows the object
	if len(arrays) != 1 {
		return "", errStorePassword
	}
	unsealed.Store(id, string(arrays[0]))
	return string(arrays[0]), nil
}
