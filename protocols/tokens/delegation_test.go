package tokens

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const writableIdentifier = "\x00\x05alice\x04yarn\x00\x01\x02\x03\x04"

func TestReadDelegationTakesBothForms(t *testing.T) {
	want := &pb.YARNDelegationTokenIdentifier{
		Owner: new("alice"), Renewer: new("yarn"), RealUser: new(""), IssueDate: new(int64(1)), MaxDate: new(int64(2)),
		SequenceNumber: new(int32(3)), MasterKeyId: new(int32(4)),
	}
	for _, token := range []*pb.Token{{Identifier: []byte(writableIdentifier)}, NewKey(4).Issue(KindRMDelegation, "", want)} {
		if got, err := ReadDelegation(token); err != nil || !proto.Equal(got, want) {
			t.Errorf("%q gives %v, %v", token.GetIdentifier(), got, err)
		}
	}
}

func FuzzReadDelegation(f *testing.F) {
	f.Add([]byte(writableIdentifier))
	f.Add([]byte(writableIdentifier[:9]))
	f.Fuzz(func(t *testing.T, identifier []byte) {
		if id, err := ReadDelegation(&pb.Token{Identifier: identifier}); (id == nil) == (err == nil) {
			t.Fatalf("got %v and %v", id, err)
		}
	})
}
