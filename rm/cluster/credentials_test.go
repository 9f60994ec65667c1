package cluster

import (
	"bytes"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/auth"
)

func TestClientKeyOutlivesARestartButNotItsAttempt(t *testing.T) {
	s := newSim(t, func(c *Config) { c.Secure, c.ACLs = true, true })
	n := s.addNode("n1", 8)
	j := s.run()
	offered := func(by Caller) []byte {
		report, err := s.AppReport(by, j.id)
		s.must(err)
		return report.ClientKey.Proto().GetBytes()
	}
	first := offered(alice)
	s.require(len(first) > 0, "the owner is offered no key")
	s.require(offered(Caller{User: auth.User{Name: "bob"}}) == nil, "a stranger is offered the key")

	s.restart()
	n.beat()
	n.beat()
	s.require(bytes.Equal(j.register().ClientKey, first) && bytes.Equal(offered(alice), first), "the key changed")

	s.exit(j.master(), 1, "")
	second := offered(alice)
	s.require(len(second) > 0 && !bytes.Equal(second, first), "the second attempt has no key of its own")
	s.exit(j.master(), 1, "")
	s.require(offered(alice) == nil, "an ended application offers a key")
}
