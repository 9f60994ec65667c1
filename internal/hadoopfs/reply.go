package hadoopfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// maxReply is Hadoop's default ipc.maximum.response.length.
const maxReply = 128 << 20

var errBadReply = errors.New("the reply is not Hadoop RPC")

// Fields of the RPC response header.
const (
	fieldStatus  = 2
	fieldClass   = 4
	fieldMessage = 5
)

// readReply reads one frame, length included. An exception in it is returned
// as a *hadooprpc.RemoteError.
func readReply(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	n := binary.BigEndian.Uint32(size[:])
	if n > maxReply {
		return nil, errBadReply
	}
	frame := append(size[:], make([]byte, n)...)
	if _, err := io.ReadFull(r, frame[len(size):]); err != nil {
		return nil, err
	}
	return frame, exceptionIn(frame[len(size):])
}

func exceptionIn(reply []byte) error {
	header, n := protowire.ConsumeBytes(reply)
	if n < 0 {
		return errBadReply
	}
	var status uint64
	var class, message string
	for len(header) > 0 {
		field, _, n := protowire.ConsumeField(header)
		if n < 0 {
			return errBadReply
		}
		_, _, tagLen := protowire.ConsumeTag(header)
		switch value := header[tagLen:n]; field {
		case fieldStatus:
			status, _ = protowire.ConsumeVarint(value)
		case fieldClass:
			class, _ = protowire.ConsumeString(value)
		case fieldMessage:
			message, _ = protowire.ConsumeString(value)
		}
		header = header[n:]
	}
	if status == 0 {
		return nil
	}
	message, _, _ = strings.Cut(message, "\n\tat ") // the server's stack trace helps no user
	return &hadooprpc.RemoteError{Class: class, Message: message}
}

// exceptionName returns the unqualified Java class of a server's refusal, or ""
// for any other error.
func exceptionName(err error) string {
	remote, ok := errors.AsType[*hadooprpc.RemoteError](err)
	if !ok {
		return ""
	}
	return remote.Class[strings.LastIndexByte(remote.Class, '.')+1:]
}

// withKind makes a server's refusal match the io/fs error that it stands for.
func withKind(err error) error {
	switch exceptionName(err) {
	case "FileNotFoundException":
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	case "AccessControlException":
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case "FileAlreadyExistsException", "AlreadyBeingCreatedException":
		return fmt.Errorf("%w: %w", fs.ErrExist, err)
	}
	return err
}
