package tokens_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// Hadoop 3.4.2 wrote these, in its two formats, for the token of issue and one secret.
var (
	writableBundle, _ = hex.DecodeString("484454530001026e6d280a0d0a0908071080d095ffbc31100212070a026e3110e93e1a03616e6e20fbffffffffffffffff0114e7faba4084c3a91bb6efb68de559c5c6eaf4c0ae074e4d546f6b656e0e3132372e302e302e313a38303431010173020102")
	protobufBundle, _ = hex.DecodeString("48445453016a0a5f0a026e6d12590a280a0d0a0908071080d095ffbc31100212070a026e3110e93e1a03616e6e20fbffffffffffffffff011214e7faba4084c3a91bb6efb68de559c5c6eaf4c0ae1a074e4d546f6b656e220e3132372e302e302e313a3830343112070a01731a020102")
)

var key = &tokens.Key{ID: -5, Secret: []byte("12345678")}

func issue() *pb.Token {
	return key.Issue(tokens.KindNM, "127.0.0.1:8041", &pb.NMTokenIdentifier{
		AppAttemptId: ids.App{Cluster: 1700000000000, Number: 7}.Attempt(2).Proto(),
		NodeId:       ids.Node{Host: "n1", Port: 8041}.Proto(),
		AppSubmitter: new("ann"),
		KeyId:        new(key.ID),
	})
}

func TestReadsBothFormatsAndSignsAsHadoopDoes(t *testing.T) {
	for _, bundle := range [][]byte{writableBundle, protobufBundle} {
		credentials, err := tokens.ParseCredentials(bundle)
		if err != nil {
			t.Fatal(err)
		}
		if got := credentials.Select(tokens.KindNM, "127.0.0.1:8041"); !proto.Equal(got, issue()) {
			t.Errorf("Hadoop's token is %v, ours %v", got, issue())
		}
		if got := credentials.Select(tokens.KindNM, "127.0.0.1:1"); got != nil {
			t.Errorf("selected another service's token: %v", got)
		}
		if got := credentials.Bytes(); !bytes.Equal(got, writableBundle) {
			t.Errorf("wrote %x", got)
		}
		for size := 1; size < len(bundle); size++ {
			if _, err := tokens.ParseCredentials(bundle[:size]); err == nil {
				t.Errorf("accepted the first %d of %d bytes", size, len(bundle))
			}
		}
	}
}

func TestOnlyTheSigningKeyAcceptsAnUnchangedToken(t *testing.T) {
	token := issue()
	other := tokens.NewKey(key.ID + 1)
	if !tokens.Find(key.ID, nil, other, key).Signed(token) {
		t.Error("the signing key refused its token")
	}
	if other.Signed(token) || tokens.Find(key.ID, other).Signed(token) {
		t.Error("another key accepted the token")
	}
	if token.Identifier[3]++; key.Signed(token) {
		t.Error("a changed token was accepted")
	}
	if text := fmt.Sprintf("%v %s", key, key); strings.Contains(text, "123") || strings.Contains(text, "49") {
		t.Errorf("printing a key shows its secret: %s", text)
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add(writableBundle)
	f.Add(protobufBundle)
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := tokens.ParseCredentials(data)
		if err != nil {
			return
		}
		if second, err := tokens.ParseCredentials(first.Bytes()); err != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("%x doesn't survive a round trip: %v", data, err)
		}
	})
}
