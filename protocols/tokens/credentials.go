package tokens

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// Credentials is a job's tokens and secrets, each under an alias: the content
// of a launch context's tokens field, and of a container's token file.
type Credentials struct {
	Tokens  map[string]*pb.Token
	Secrets map[string][]byte
}

const (
	magic          = "HDTS"
	writableFormat = 0
	protobufFormat = 1
)

// ParseCredentials reads either of Hadoop's formats. No bytes give no credentials.
func ParseCredentials(data []byte) (Credentials, error) {
	c := Credentials{Tokens: map[string]*pb.Token{}, Secrets: map[string][]byte{}}
	if len(data) == 0 {
		return c, nil
	}
	body, ok := bytes.CutPrefix(data, []byte(magic))
	var err error
	switch {
	case !ok || len(body) == 0:
		err = errors.New("no " + magic + " header")
	case body[0] == writableFormat:
		err = c.readWritable(body[1:])
	case body[0] == protobufFormat:
		err = c.readProtobuf(body[1:])
	default:
		err = fmt.Errorf("unknown format %d", body[0])
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("malformed credentials: %w", err)
	}
	return c, nil
}

func (c Credentials) readWritable(data []byte) error {
	r := writable.NewReader(data)
	for n := r.VLong(); n > 0 && r.Err() == nil; n-- {
		alias := r.Text()
		c.Tokens[alias] = ReadToken(r)
	}
	for n := r.VLong(); n > 0 && r.Err() == nil; n-- {
		alias := r.Text()
		c.Secrets[alias] = r.Bytes()
	}
	return r.Err()
}

func (c Credentials) readProtobuf(data []byte) error {
	var bundle pb.Credentials
	limit := protodelim.UnmarshalOptions{MaxSize: int64(len(data)) + 1}
	if err := limit.UnmarshalFrom(bytes.NewReader(data), &bundle); err != nil {
		return err
	}
	for _, entry := range bundle.GetTokens() {
		if entry.Token == nil {
			return fmt.Errorf("alias %q has no token", entry.GetAlias())
		}
		c.Tokens[entry.GetAlias()] = entry.GetToken()
	}
	for _, entry := range bundle.GetSecrets() {
		c.Secrets[entry.GetAlias()] = entry.GetSecret()
	}
	return nil
}

// Bytes writes the Writable format, which every Hadoop release reads. Equal
// credentials give equal bytes.
func (c Credentials) Bytes() []byte {
	b := append([]byte(magic), writableFormat)
	b = writable.AppendVLong(b, int64(len(c.Tokens)))
	for _, alias := range slices.Sorted(maps.Keys(c.Tokens)) {
		b = AppendToken(writable.AppendBytes(b, alias), c.Tokens[alias])
	}
	b = writable.AppendVLong(b, int64(len(c.Secrets)))
	for _, alias := range slices.Sorted(maps.Keys(c.Secrets)) {
		b = writable.AppendBytes(writable.AppendBytes(b, alias), c.Secrets[alias])
	}
	return b
}

// Add puts a token under an alias, in place of any that was there.
func (c *Credentials) Add(alias string, token *pb.Token) {
	if c.Tokens == nil {
		c.Tokens = map[string]*pb.Token{}
	}
	c.Tokens[alias] = token
}

// Updated returns a copy of c in which newer's tokens take the place of those of
// the same kind and service, whatever their aliases.
func (c Credentials) Updated(newer Credentials) Credentials {
	updated := Credentials{Secrets: c.Secrets}
	for alias, token := range c.Tokens {
		if newer.Select(token.GetKind(), token.GetService()) == nil {
			updated.Add(alias, token)
		}
	}
	for alias, token := range newer.Tokens {
		updated.Add(alias, token)
	}
	return updated
}

// Select returns the token of a kind for a service, or nil.
func (c Credentials) Select(kind, service string) *pb.Token {
	for _, alias := range slices.Sorted(maps.Keys(c.Tokens)) {
		if token := c.Tokens[alias]; token.GetKind() == kind && token.GetService() == service {
			return token
		}
	}
	return nil
}

// ReadToken reads one token in Writable form.
func ReadToken(r *writable.Reader) *pb.Token {
	return &pb.Token{Identifier: r.Bytes(), Password: r.Bytes(), Kind: new(r.Text()), Service: new(r.Text())}
}

// AppendToken appends one token in Writable form.
func AppendToken(b []byte, token *pb.Token) []byte {
	b = writable.AppendBytes(b, token.GetIdentifier())
	b = writable.AppendBytes(b, token.GetPassword())
	b = writable.AppendBytes(b, token.GetKind())
	return writable.AppendBytes(b, token.GetService())
}
