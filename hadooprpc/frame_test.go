package hadooprpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc/internal/wire"
)

func frameOf(t testing.TB, messages ...proto.Message) []byte {
	t.Helper()
	frame, err := encodeFrame(messages...)
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

const simplePreamble = "hrpc\x09\x00\x00"

func simpleLogin(t testing.TB) []byte {
	return append([]byte(simplePreamble), contextFrame(t, "bob")...)
}

func echoFrame(t testing.TB, arg string) []byte {
	target := &wire.RequestHeader{MethodName: &echo.Name, DeclaringClassProtocolName: &testProtocol.Name, ClientProtocolVersion: &testProtocol.Version}
	return frameOf(t, requestHeader(1, nil), target, &text{Value: arg})
}

func dial(t testing.TB, addr string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	return conn.(*net.TCPConn)
}

func send(t testing.TB, conn net.Conn, pieces ...[]byte) {
	t.Helper()
	for _, piece := range pieces {
		if _, err := conn.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
}

func length(n uint32) string { return string(binary.BigEndian.AppendUint32(nil, n)) }

func TestBadInputEndsThatConnectionOnly(t *testing.T) {
	addr := serveTCP(t, ServerOptions{MaxFrameSize: 1 << 20}, nil)
	bystander := dial(t, addr)
	send(t, bystander, simpleLogin(t))

	login, request := string(simpleLogin(t)), string(echoFrame(t, "x"))
	writable := requestHeader(1, nil)
	writable.RpcKind = wire.RpcKind_RPC_WRITABLE.Enum()
	for name, tc := range map[string]struct{ input, answer string }{
		"HTTP":                   {"GET / HTTP/1.1\r\n\r\n", "HTTP/1.1 404"},
		"not IPC":                {"SSH-2.0", ""},
		"another version":        {"hrpc\x0a\x00\x00", "cannot communicate with client version 10"},
		"unknown auth":           {"hrpc\x09\x00\x05", "Unknown auth protocol:5"},
		"no context":             {simplePreamble + request, "Connection context not established"},
		"no user":                {simplePreamble + string(contextFrame(t, "")), "names no user"},
		"second context":         {login + string(contextFrame(t, "root")), "out-of-band call #-3"},
		"oversized before login": {simplePreamble + length(maxLoginFrameSize+1), ""},
		"oversized":              {login + length(1<<20+1), ""},
		"negative length":        {login + length(1<<31), ""},
		"empty frame":            {login + length(0), "cannot decode the request header"},
		"garbage":                {login + length(3) + "\x02\xff\xff", "cannot decode the request header"},
		"no method":              {login + string(frameOf(t, requestHeader(1, nil))), "cannot decode the method"},
		"Writable call":          {login + string(frameOf(t, writable)), "RPC_WRITABLE"},
		"truncated":              {login + request[:len(request)-1], ""},
	} {
		conn := dial(t, addr)
		send(t, conn, []byte(tc.input))
		if name == "truncated" {
			_ = conn.CloseWrite()
		}
		answer, err := io.ReadAll(conn)
		if err != nil || !strings.Contains(string(answer), tc.answer) || tc.answer == "" && len(answer) > 0 {
			t.Errorf("%s: got %q, %v; want %q and the end", name, answer, err, tc.answer)
		}
	}

	send(t, bystander, frameOf(t, requestHeader(idPing, nil)), echoFrame(t, "still here"))
	if resp, err := readResponse(bystander, 1000); err != nil || !bytes.Contains(resp.body, []byte("still here")) {
		t.Errorf("the bystander got %q, %v", resp.body, err)
	}
}

func TestAStatedLengthIsNotAllocated(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readFrame(strings.NewReader(length(DefaultMaxFrameSize)+"little"), DefaultMaxFrameSize)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || spent > 1<<20 {
		t.Errorf("spent %d bytes, and got %v", spent, err)
	}
}

func TestClientLimitsAResponse(t *testing.T) {
	c := newClient(t, serveTCP(t, ServerOptions{}, nil), ClientOptions{MaxFrameSize: 1000})
	if _, err := call(t.Context(), echo, c, strings.Repeat("x", 1000)); !errors.Is(err, errFrameTooLarge) {
		t.Errorf("got %v", err)
	}
	wantEcho(t, c, "small")
}

// scriptedConn is a peer that says its piece and hears nothing.
type scriptedConn struct {
	net.Conn
	script io.Reader
}

func scripted(script []byte) net.Conn {
	conn, _ := net.Pipe()
	return scriptedConn{conn, bytes.NewReader(script)}
}

func (c scriptedConn) Read(p []byte) (int, error)  { return c.script.Read(p) }
func (c scriptedConn) Write(p []byte) (int, error) { return len(p), nil }

func FuzzServer(f *testing.F) {
	f.Add(append(simpleLogin(f), echoFrame(f, "x")...))
	f.Add(slices.Concat([]byte("hrpc\x09\x00\xdf"),
		frameOf(f, requestHeader(idSASL, nil), &wire.RpcSasl{State: wire.RpcSasl_NEGOTIATE.Enum()}),
		frameOf(f, requestHeader(idSASL, nil), initiate(&wire.RpcSasl_SaslAuth{Method: new("TOKEN"), Mechanism: new("")}, []byte(`username="YQ=="`))),
		contextFrame(f, ""), echoFrame(f, "x")))
	f.Fuzz(func(t *testing.T, input []byte) {
		s := newServer(t, ServerOptions{Tokens: checkToken, Protection: levels, Authorize: func(_ context.Context, c Caller) error {
			if c.Auth != AuthSimple {
				t.Error("logged in without seeing the challenge")
			}
			return nil
		}}, whoami)
		if err := s.newConn(scripted(input)).serve(); errors.Is(err, errPanic) {
			t.Error(err)
		}
	})
}

func FuzzClient(f *testing.F) {
	saslHeader := responseHeader(requestHeader(idSASL, nil), nil)
	success := frameOf(f, saslHeader, &wire.RpcSasl{State: wire.RpcSasl_SUCCESS.Enum()})
	f.Add(append(success, frameOf(f, responseHeader(requestHeader(1, nil), nil), &text{})...))
	f.Add(append(frameOf(f, saslHeader, &wire.RpcSasl{State: wire.RpcSasl_NEGOTIATE.Enum(), Auths: []*wire.RpcSasl_SaslAuth{
		{Method: new("TOKEN"), Mechanism: new(mechanismDigest), Challenge: []byte(`nonce="n",algorithm=md5-sess`)},
	}}), success...))
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := scripted(input)
		method, _, err := negotiate(t.Context(), serverPeer{conn}, ClientOptions{Token: goodToken, Protection: levels})
		if err == nil && method != AuthSimple {
			t.Error("trusted a server that does not know the password")
		}
		for err == nil {
			_, err = readResponse(conn, 1<<20)
		}
	})
}
