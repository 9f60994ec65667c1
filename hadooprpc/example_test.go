package hadooprpc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

// One value is both the server's registration and the client's stub.
var greet = hadooprpc.Method[wrapperspb.StringValue, wrapperspb.StringValue]{
	Protocol: hadooprpc.Protocol{Name: "com.example.GreeterPB", Version: 1},
	Name:     "greet",
}

func Example() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := hadooprpc.NewServer(hadooprpc.ServerOptions{})
	defer server.Close()
	greet.Handle(server, func(ctx context.Context, greeting *wrapperspb.StringValue) (*wrapperspb.StringValue, error) {
		if greeting.GetValue() == "" {
			return nil, hadooprpc.Remote("java.lang.IllegalArgumentException", errors.New("say something"))
		}
		return wrapperspb.String(greeting.GetValue() + ", " + hadooprpc.CallerFrom(ctx).User), nil
	})
	go server.Serve(listener) //nolint:errcheck // it ends with Close

	client := hadooprpc.NewClient(listener.Addr().String(), hadooprpc.ClientOptions{User: "alice"})
	defer client.Close()
	reply, err := greet.Call(context.Background(), client, wrapperspb.String("Hello"))
	fmt.Println(reply.GetValue(), err)

	_, err = greet.Call(context.Background(), client, wrapperspb.String(""))
	if remote, ok := errors.AsType[*hadooprpc.RemoteError](err); ok {
		fmt.Println(remote.Class)
	}
	// Output:
	// Hello, alice <nil>
	// java.lang.IllegalArgumentException
}
