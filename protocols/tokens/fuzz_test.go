package tokens

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func FuzzTokenText(f *testing.F) {
	f.Add(EncodeText(&pb.Token{Identifier: []byte{0xfb, 0xff}, Password: []byte("p"), Kind: new("k"), Service: new("s")}))
	f.Fuzz(func(t *testing.T, text string) {
		if token, err := DecodeText(text); err == nil {
			if again, err := DecodeText(EncodeText(token)); err != nil || !proto.Equal(token, again) {
				t.Errorf("%v came back as %v, %v", token, again, err)
			}
		}
	})
}
