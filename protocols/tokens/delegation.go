package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// KindClientToMaster is the kind of token with which a client calls an application's master.
const KindClientToMaster = "YARN_CLIENT_TOKEN"

// ReadDelegation decodes the identifier of a delegation token. YARN's are protobufs, and those of
// HDFS and the KMS are Writables, whose first byte no protobuf starts with.
func ReadDelegation(token *pb.Token) (id *pb.YARNDelegationTokenIdentifier, err error) {
	if fields, ok := bytes.CutPrefix(token.GetIdentifier(), []byte{0}); ok {
		r := writable.NewReader(fields)
		id = &pb.YARNDelegationTokenIdentifier{
			Owner: new(r.Text()), Renewer: new(r.Text()), RealUser: new(r.Text()), IssueDate: new(r.VLong()), MaxDate: new(r.VLong()),
			SequenceNumber: new(int32(r.VLong())), MasterKeyId: new(int32(r.VLong())),
		}
		err = r.Err()
	} else {
		id = new(pb.YARNDelegationTokenIdentifier)
		err = proto.Unmarshal(token.GetIdentifier(), id)
	}
	if err != nil {
		return nil, fmt.Errorf("the identifier of a %.80s is malformed: %w", token.GetKind(), err)
	}
	return id, nil
}

// EncodeText returns the form that a token has in headers and URLs.
func EncodeText(token *pb.Token) string {
	return base64.RawURLEncoding.EncodeToString(AppendToken(nil, token))
}

// DecodeText undoes [EncodeText].
func DecodeText(text string) (*pb.Token, error) {
	data, err := DecodeBase64(text)
	if err != nil {
		return nil, err
	}
	r := writable.NewReader(data)
	return ReadToken(r), r.Err()
}

// DecodeBase64 takes either alphabet, padded or not, as stock does. Its error does not quote what may be a secret.
func DecodeBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(text))
}

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "", " ", "", "\t", "")
