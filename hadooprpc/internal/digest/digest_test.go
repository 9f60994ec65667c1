package digest

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
)

func passwordOf(string) (string, error) { return "password", nil }

func newServer(qops ...string) *Server { return NewServer("default", "/default", qops) }

func newClient(qops ...string) *Client {
	return &Client{Name: "name", Password: "password", URI: "/default", QOPs: qops}
}

// login returns both ends of a protected connection.
func login(t testing.TB, qop, cipher string) (client, server *Layer) {
	t.Helper()
	s, c := newServer(qop), newClient(qop)
	response, err := c.Respond(bytes.Replace(s.Challenge(), []byte("3des,rc4"), []byte(cipher), 1))
	if err != nil {
		t.Fatal(err)
	}
	proof, server, err := s.Verify(response, passwordOf)
	if err != nil {
		t.Fatal(err)
	}
	if client, err = c.Finish(proof); err != nil {
		t.Fatal(err)
	}
	return client, server
}

var layers = [][2]string{{AuthInt, ""}, {AuthConf, cipher3DES}, {AuthConf, cipherRC4}}

// These logins were recorded between the JDK's own client and server.
func TestAgainstJava(t *testing.T) {
	for _, java := range []struct {
		response, proof    string
		toServer, toClient [2]string
	}{
		{
			`charset=utf-8,username="name",realm="default",nonce="ZBU3w3caJHU+EP3OzgW7pqUDgA/0ycOCBojNSVHw",nc=00000001,cnonce="LNgQ5qBGWuIadbR/O8+5L/A37GXvgn5HZMBRY6cH",digest-uri="/default",maxbuf=65536,response=9445f13de720c763d71520e11ae1dbfb,qop=auth-int`,
			"rspauth=35e24c3272674f7732135a010779b576",
			[2]string{"6669727374c4e3e15a12b0b982c780000100000000", "7365636f6e648f7f760e40834e438a9f000100000001"},
			[2]string{"66697273749ba4c482649b4cf389b1000100000000", "7365636f6e641d397b8588fc73cc1f50000100000001"},
		},
		{
			`charset=utf-8,username="name",realm="default",nonce="lnJrDaAmlcKQ0iY3VmcVd6TtwCMlVH1fxCbOgPjW",nc=00000001,cnonce="x7mzajPS2aRu0ynoC6/tsQH9h7OwtTBiDlFGzzpV",digest-uri="/default",maxbuf=65536,response=87e12f421615e1fe929f346ae0bb234f,qop=auth-conf,cipher="3des"`,
			"rspauth=c025c20c12b51ada5b77083ae0970190",
			[2]string{"a260bc0895a580069cc749d88354ed07000100000000", "93f73bac00007f36232efbd92059016e94567fcb88bbaeb2000100000001"},
			[2]string{"f80477445ae78294eb2f29a5afe92e26000100000000", "5636e18dc7b9071ae534abef39ba4017f96484560fcbf61b000100000001"},
		},
		{
			`charset=utf-8,username="name",realm="default",nonce="e1OvRkvmxKwYa0FJ4wjWbeF78KqTg3DMPp0N6Yeo",nc=00000001,cnonce="xgcucYWoJqGRNH1DXzlGopDp2UhIzyomIy+FlsC/",digest-uri="/default",maxbuf=65536,response=5d829c8666884a5a67560260b798beed,qop=auth-conf,cipher="rc4"`,
			"rspauth=1adf826dd4e243d748b210304c41848d",
			[2]string{"bb4dce9e57e9e9f7f4a141fb918e2f000100000000", "cdfe044ef0edae57e3da0d2a25b54e72000100000001"},
			[2]string{"f1f4fff99ee3b19d9de3c4ac8b5a15000100000000", "756f22fecbba1fbaabcd5dd5189dd42f000100000001"},
		},
	} {
		d, _ := parseDirectives([]byte(java.response))
		s := newServer(AuthInt, AuthConf)
		s.nonce = d["nonce"]
		proof, layer, err := s.Verify([]byte(java.response), passwordOf)
		if err != nil || string(proof) != java.proof {
			t.Fatalf("Verify(%s) = %s, %v", java.response, proof, err)
		}
		for i, message := range []string{"first", "second"} {
			wrapped, _ := hex.DecodeString(java.toServer[i])
			if got, err := layer.Unwrap(wrapped); err != nil || string(got) != message {
				t.Errorf("%s %s: Unwrap = %q, %v", s.qop, s.cipher, got, err)
			}
			if got := hex.EncodeToString(layer.Wrap([]byte(message))); got != java.toClient[i] {
				t.Errorf("%s %s: Wrap(%q) = %s, want %s", s.qop, s.cipher, message, got, java.toClient[i])
			}
		}
	}
}

func TestLayerCarriesEveryLengthAndNoticesEveryChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, l := range layers {
		for size := range 40 {
			client, server := login(t, l[0], l[1])
			message := bytes.Repeat([]byte{byte(size)}, size)
			if got, err := client.Unwrap(server.Wrap(message)); err != nil || !bytes.Equal(got, message) {
				t.Fatalf("%v, %d bytes: got %v, %v", l, size, got, err)
			}
			wrapped := client.Wrap(message)
			wrapped[random.IntN(len(wrapped))] ^= 1 << random.IntN(8)
			if _, err := server.Unwrap(wrapped); err == nil {
				t.Errorf("%v, %d bytes: a flipped bit went unnoticed", l, size)
			}
		}
		client, server := login(t, l[0], l[1])
		wrapped := client.Wrap([]byte("once"))
		_, first := server.Unwrap(bytes.Clone(wrapped))
		if _, again := server.Unwrap(wrapped); first != nil || again == nil {
			t.Errorf("%v: a message gave %v, and its repeat %v", l, first, again)
		}
	}
}

func TestServerRefuses(t *testing.T) {
	for name, c := range map[string]struct{ old, replacement, want string }{
		"another name":   {`"name"`, `"other"`, "Mismatched response"},
		"another nonce":  {`,nonce="`, `,nonce="x`, "Mismatched nonce"},
		"a second use":   {"nc=00000001", "nc=00000002", "Mismatched nonce"},
		"another URI":    {`"/default"`, `"/other"`, "Mismatched realm or URI"},
		"a lower level":  {"qop=auth-conf", "qop=auth", "does not support qop"},
		"a weak cipher":  {"3des", "rc4-40", "does not support cipher"},
		"another user":   {"charset", `authzid="root",charset`, "cannot act as"},
		"two names":      {"charset", `username="root",charset`, "repeated"},
		"an open quote":  {`"3des"`, `"3des`, "closing quote"},
		"a huge message": {"charset", strings.Repeat(" ", maxMessageSize) + "charset", "over the limit"},
	} {
		s := newServer(AuthConf)
		response, err := newClient(AuthConf).Respond(s.Challenge())
		if err != nil {
			t.Fatal(err)
		}
		_, _, err = s.Verify(bytes.Replace(response, []byte(c.old), []byte(c.replacement), 1), passwordOf)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestClientRefusesAServerWithoutThePassword(t *testing.T) {
	c := newClient(Auth)
	if _, err := c.Respond(newServer(Auth).Challenge()); err != nil {
		t.Fatal(err)
	}
	for _, proof := range []string{"", "rspauth=", "rspauth=" + c.clientProof()} {
		if _, err := c.Finish([]byte(proof)); err == nil {
			t.Errorf("the proof %q was taken", proof)
		}
	}
}

func FuzzLogin(f *testing.F) {
	challenge := newServer(Auth, AuthConf).Challenge()
	response, _ := newClient(AuthConf).Respond(challenge)
	f.Add(challenge)
	f.Add(response)
	f.Fuzz(func(t *testing.T, message []byte) {
		if _, _, err := newServer(Auth, AuthConf).Verify(message, passwordOf); err == nil {
			t.Error("logged in without knowing the nonce")
		}
		c := newClient(AuthConf, Auth)
		if _, err := c.Respond(message); err == nil {
			if _, err := c.Finish(message); err == nil {
				t.Error("took a proof that was made without knowing the cnonce")
			}
		}
		if d, err := parseDirectives([]byte("v=" + quote(string(message)))); err == nil && d["v"] != string(message) {
			t.Errorf("quoting changed %q into %q", message, d["v"])
		}
	})
}

func FuzzUnwrap(f *testing.F) {
	f.Add(make([]byte, 22))
	f.Fuzz(func(t *testing.T, wrapped []byte) {
		for _, l := range layers {
			_, server := login(t, l[0], l[1])
			if _, err := server.Unwrap(bytes.Clone(wrapped)); err == nil {
				t.Errorf("%v took a message that was made without the key", l)
			}
		}
	})
}
