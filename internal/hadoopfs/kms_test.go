package hadoopfs

import (
	"bytes"
	"crypto/aes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

func TestAnyOfSeveralKMSHostsServes(t *testing.T) {
	token := &pb.Token{Identifier: []byte("id"), Password: []byte("secret"), Kind: new(kmsTokenKind)}
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "localhost") || r.URL.Path != "/kms/v1/keyversion/k@0/_eek" || r.Header.Get("X-Hadoop-Delegation-Token") != tokens.EncodeText(token) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		fmt.Fprint(w, `{"material": "-_8"}`)
	}), "http://"))
	uri := "kms://http@localhost;127.0.0.1:" + port + "/kms"
	for _, service := range []string{uri, "127.0.0.1:" + port, "kms://http@localhost:" + port + "/kms"} {
		token.Service = &service
		var credentials tokens.Credentials
		credentials.Add("any", token)
		for range 8 { // the first host to be asked is a random one
			k, err := newPool(t, nil).newKMS(uri, Identity{User: "ann", Credentials: &credentials})
			if err != nil {
				t.Fatal(err)
			}
			if key, err := k.decrypt(t.Context(), &hdfspb.FileEncryption{KeyVersion: new("k@0")}); err != nil || string(key) != "\xfb\xff" {
				t.Fatalf("with a token for %s: %x, %v", service, key, err)
			}
		}
	}
}

func TestKeyStreamStartsAnywhere(t *testing.T) {
	block, _ := aes.NewCipher(make([]byte, 16))
	key := fileKey{block, append(make([]byte, 7), bytes.Repeat([]byte{0xff}, 9)...)} // the counter carries at once
	whole := make([]byte, 100)
	key.streamAt(0).XORKeyStream(whole, whole)
	for offset := range whole {
		rest := make([]byte, len(whole)-offset)
		if key.streamAt(int64(offset)).XORKeyStream(rest, rest); !bytes.Equal(rest, whole[offset:]) {
			t.Fatalf("from byte %d it is %x, want %x", offset, rest, whole[offset:])
		}
	}
}
