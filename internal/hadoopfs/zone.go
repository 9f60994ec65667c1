package hadoopfs

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
)

// fileKey encrypts and decrypts one file of an encryption zone.
type fileKey struct {
	block cipher.Block
	iv    []byte
}

// streamAt returns the key stream from a byte of the file on. The IV is a 128-bit counter of AES blocks.
func (k *fileKey) streamAt(offset int64) cipher.Stream {
	low, carry := bits.Add64(binary.BigEndian.Uint64(k.iv[8:]), uint64(offset/aes.BlockSize), 0)
	counter := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(k.iv)+carry), low)
	stream, skipped := cipher.NewCTR(k.block, counter), make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

// fileKey has the KMS decrypt a file's key. It returns nil for a plain file.
func (h *hdfsFS) fileKey(ctx context.Context, e *hdfspb.FileEncryption) (*fileKey, error) {
	if e == nil {
		return nil, nil
	}
	if e.GetSuite() != hdfspb.CipherSuite_AES_CTR_NOPADDING || len(e.GetIv()) != aes.BlockSize {
		return nil, unsupported(fmt.Sprintf("its encryption zone uses the cipher %s, and only AES/CTR/NoPadding is supported", e.GetSuite()))
	}
	key := &fileKey{iv: e.GetIv()}
	material, err := h.decryptKey(ctx, e)
	if err == nil {
		key.block, err = aes.NewCipher(material)
	}
	if err != nil {
		return nil, fmt.Errorf("it is in an encryption zone with the key %s: %w", e.GetKeyName(), err)
	}
	return key, nil
}

func (h *hdfsFS) decryptKey(ctx context.Context, e *hdfspb.FileEncryption) ([]byte, error) {
	uri, err := h.keyProvider(ctx)
	if err != nil {
		return nil, err
	}
	if uri == "" {
		return nil, errors.New(conf.KeyProvider.Name() + " names no KMS")
	}
	k, err := h.pool.newKMS(uri, h.who)
	if err != nil {
		return nil, err
	}
	return k.decrypt(ctx, e)
}

// keyProviderAlias names the secret in which a job's client notes the KMS that its token is for.
func (h *hdfsFS) keyProviderAlias() string { return "dfs-kms-" + h.root.String() }

// keyProvider returns the URI of the file system's KMS, or "".
func (h *hdfsFS) keyProvider(ctx context.Context) (string, error) {
	if c := h.who.Credentials; c != nil && len(c.Secrets[h.keyProviderAlias()]) > 0 {
		return string(c.Secrets[h.keyProviderAlias()]), nil
	}
	configured := conf.KeyProvider.Get(h.pool.cfg)
	if conf.KeyProviderIgnoresNameNode.Get(h.pool.cfg) {
		return configured, nil
	}
	facts, err := h.facts(ctx, false)
	if err != nil {
		return "", err
	}
	return cmp.Or(facts.keyProvider, configured), nil
}
