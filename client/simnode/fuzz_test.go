package simnode

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func FuzzGrant(f *testing.F) {
	seed, err := proto.Marshal(&pb.ContainerTokenIdentifier{NmHostAddr: new("node:1"), ExpiryTimeStamp: new(int64(5)), MasterKeyId: new(int32(-1))})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(ids.Container{}.Append(seed, 1))
	f.Fuzz(func(t *testing.T, identifier []byte) {
		var got grant
		var want pb.ContainerTokenIdentifier
		if got.read(identifier) != nil || proto.Unmarshal(identifier, &want) != nil {
			return
		}
		if string(got.address) != want.GetNmHostAddr() || got.expiry != want.GetExpiryTimeStamp() || want.MasterKeyId != nil && got.keyID != want.GetMasterKeyId() {
			t.Errorf("read %+v, and the library %v", got, &want)
		}
	})
}
