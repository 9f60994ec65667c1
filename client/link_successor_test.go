package client

import (
	"sync/atomic"
	"testing"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

func TestLinkLeavesAFrozenResourceManagerForItsSuccessor(t *testing.T) {
	var frozenCalls, successorCalls atomic.Int32
	frozen := issuer(t, &frozenCalls, func(int32) error {
		<-t.Context().Done()
		return nil
	})
	successor := issuer(t, &successorCalls, func(int32) error { return nil })
	c := New(Endpoint{Addrs: []string{frozen, successor}, OnlyActiveAnswers: true}, hadooprpc.ClientOptions{User: "ann"}, nil)
	defer c.Close()
	for range 2 {
		if _, _, err := c.NewApplication(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if frozenCalls.Load() > 1 || successorCalls.Load() != 2 {
		t.Errorf("the frozen one got %d calls and its successor %d", frozenCalls.Load(), successorCalls.Load())
	}
}
