package tokens

import (
	"bytes"
	"fmt"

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
