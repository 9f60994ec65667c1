package datanode

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	saslMagic = "\xde\xad\xbe\xef"
	saslURI   = "hdfs/0"

	// A node on a port below this has proved itself by binding it, and takes no token login.
	firstUnprivilegedPort = 1024

	maxWrapChunk = 60 << 10 // under the 64 KiB that a Java peer announces
	maxWrapped   = maxPacket + 1<<10
)

// login protects a new connection, if the cluster calls for that.
func (c Client) login(conn *conn, node *hdfspb.Datanode, token *pb.Token) (err error) {
	text := base64.StdEncoding.EncodeToString
	switch key := c.Key; {
	case key != nil:
		name := fmt.Sprintf("%d %s %s", key.GetId(), key.GetPoolId(), text(key.GetNonce()))
		err = conn.negotiate(name, text(key.GetKey()), []hadooprpc.Protection{hadooprpc.Privacy})
	case len(c.Protection) > 0 && len(token.GetIdentifier()) > 0 && node.GetId().GetTransferPort() >= firstUnprivilegedPort:
		err = conn.negotiate(text(token.GetIdentifier()), text(token.GetPassword()), c.Protection)
	}
	if err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	return nil
}

func (c *conn) negotiate(name, password string, levels []hadooprpc.Protection) error {
	challenge, err := c.exchange(saslMagic, &hdfspb.SaslMessage{Payload: []byte{}})
	if err != nil {
		return err
	}
	login := hadooprpc.NewDigestClient(name, password, saslURI, levels)
	response := new(hdfspb.SaslMessage)
	if response.Payload, err = login.Respond(challenge.GetPayload()); err != nil {
		return err
	}
	if slices.Contains(levels, hadooprpc.Privacy) { // the node takes the offer only if it is set up to
		response.Ciphers = []*hdfspb.CipherOption{{Suite: hdfspb.CipherSuite_AES_CTR_NOPADDING.Enum()}}
	}
	verdict, err := c.exchange("", response)
	if err != nil {
		return err
	}
	layer, err := login.Finish(verdict.GetPayload())
	switch {
	case err != nil || layer == nil:
		return err
	case len(verdict.GetCiphers()) > 0:
		return c.encrypt(layer, verdict.GetCiphers()[0])
	}
	c.in, c.out = bufio.NewReader(&unwrapper{from: c.in, layer: layer}), wrapper{c.out, layer}
	return nil
}

func (c *conn) exchange(prefix string, m *hdfspb.SaslMessage) (*hdfspb.SaslMessage, error) {
	m.Status = new(int32(0))
	if err := c.send([]byte(prefix), m); err != nil {
		return nil, err
	}
	reply := new(hdfspb.SaslMessage)
	if err := c.receive(reply); err != nil {
		return nil, err
	}
	if reply.GetStatus() != 0 {
		return nil, errors.New(reply.GetMessage())
	}
	return reply, nil
}

// encrypt goes on in AES, with keys that the node has sealed under the login's layer.
func (c *conn) encrypt(layer *hadooprpc.DigestLayer, option *hdfspb.CipherOption) error {
	var streams [2]cipher.Stream
	for i, sealed := range [2][2][]byte{{option.GetInKey(), option.GetInIv()}, {option.GetOutKey(), option.GetOutIv()}} {
		key, err := layer.Unwrap(sealed[0])
		if err != nil {
			return err
		}
		block, err := aes.NewCipher(key)
		if err != nil || option.GetSuite() != hdfspb.CipherSuite_AES_CTR_NOPADDING || len(sealed[1]) != aes.BlockSize {
			return fmt.Errorf("the DataNode's %s keys are unusable", option.GetSuite())
		}
		streams[i] = cipher.NewCTR(block, sealed[1])
	}
	c.out = &encrypter{to: c.out, stream: streams[0]}
	c.in = bufio.NewReaderSize(cipher.StreamReader{S: streams[1], R: c.in}, 64<<10)
	return nil
}

// encrypter is a cipher.StreamWriter that keeps its buffer.
type encrypter struct {
	to     io.Writer
	stream cipher.Stream
	buffer []byte
}

func (e *encrypter) Write(p []byte) (int, error) {
	e.buffer = slices.Grow(e.buffer[:0], len(p))[:len(p)]
	e.stream.XORKeyStream(e.buffer, p)
	return e.to.Write(e.buffer)
}

// wrapper and unwrapper carry a stream as wrapped messages, each after its length.
type wrapper struct {
	to    io.Writer
	layer *hadooprpc.DigestLayer
}

func (w wrapper) Write(p []byte) (written int, _ error) {
	for chunk := range slices.Chunk(p, maxWrapChunk) {
		wrapped := w.layer.Wrap(chunk)
		if _, err := w.to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(wrapped))), wrapped...)); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

type unwrapper struct {
	from           io.Reader
	layer          *hadooprpc.DigestLayer
	buffer, unread []byte
}

func (u *unwrapper) Read(p []byte) (int, error) {
	for len(u.unread) == 0 {
		var size uint32
		err := binary.Read(u.from, binary.BigEndian, &size)
		if err == nil && size > maxWrapped {
			err = fmt.Errorf("a message of %d bytes is over the limit", size)
		}
		if err == nil {
			u.buffer, err = readInto(u.buffer, u.from, int(size))
		}
		if err == nil {
			u.unread, err = u.layer.Unwrap(u.buffer)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, u.unread)
	u.unread = u.unread[n:]
	return n, nil
}
