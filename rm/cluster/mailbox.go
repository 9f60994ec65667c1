package cluster

import (
	"slices"

	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// mailbox is what waits for an application's master to call. Containers that
// have gone in the meantime are passed over on delivery.
type mailbox struct {
	grants         []*container
	resized        []*container
	inherited      []*container // of earlier attempts, reported by their nodes after the master registered
	doomed         []*container // to be killed to make room for others, or because their node has shrunk
	completed      completions
	sent           completions // in the last reply, which the master's next call shows that it got
	lastNodeChange uint64
}

// completions is the news of containers' ends.
type completions struct {
	list     []completion
	statuses []byte // encoded as the field of AllocateResponse that holds them
}

type completion struct {
	id   ids.Container
	node *node // that waits to be told that it may forget the container; nil if none does
}

func (d completion) acknowledge() {
	if n := d.node; n != nil {
		n.orders.Forget = append(slices.Grow(n.orders.Forget, len(n.unacknowledged)), d.id)
	}
}

func (m *mailbox) addCompleted(done completion, status []byte) {
	if m.completed.statuses == nil { // there will likely be about as many as last time
		m.completed.statuses = make([]byte, 0, len(m.sent.statuses)*5/4)
	}
	m.completed = completions{append(m.completed.list, done), pbwire.Bytes(m.completed.statuses, 4, status)}
}

// takeCompleted returns the encoded statuses that the master has not been sent.
func (m *mailbox) takeCompleted() []byte {
	for _, done := range m.sent.list {
		done.acknowledge()
	}
	m.sent, m.completed = m.completed, completions{list: emptied(m.sent.list)}
	return m.sent.statuses
}

// readdress leaves the mail to the next attempt, with what the last may not have read.
func (m *mailbox) readdress() {
	m.completed = completions{slices.Concat(m.sent.list, m.completed.list), slices.Concat(m.sent.statuses, m.completed.statuses)}
	m.sent, m.inherited = completions{}, nil
}

// emptied lets a list be filled again, unless it has become far longer than it needs to be.
func emptied[T any](list []T) []T {
	if cap(list) > 4*len(list) {
		return nil
	}
	clear(list)
	return list[:0]
}

// dropMail empties a mailbox that no master will read.
func (c *Cluster) dropMail(a *app) {
	for _, done := range slices.Concat(a.mail.sent.list, a.mail.completed.list) {
		done.acknowledge()
	}
	a.mail = mailbox{lastNodeChange: a.mail.lastNodeChange}
}

// take empties a list and returns the containers in it that still exist.
func take(list *[]*container) []*container {
	live := slices.DeleteFunc(*list, func(k *container) bool { return k.state == gone })
	*list = nil
	return live
}
