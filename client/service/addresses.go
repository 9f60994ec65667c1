package service

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client/internal/ship"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Linux hands out ports up to 60999 by itself, and hardly any program has one above.
const firstPort, lastPort = 61000, 65535

// address is where an instance runs. Its ports follow on from the first.
type address struct {
	host string
	port int // 0 if it has none
}

// requestID packs what a later master must know of a container. The ResourceManager and the node keep it.
func requestID(component, index, port int) int64 {
	return int64(component+1)<<32 | int64(index)<<16 | int64(port)
}

func splitRequestID(id int64) (component, index, port int) {
	return int(id>>32) - 1, int(id >> 16 & 0xffff), int(id & 0xffff)
}

// choosePorts returns the first of some ports that no other instance has, since any two may come to share a host.
// If there are none, an instance that meets another on its host fails, and in the end gets new ones.
func (r *roster) choosePorts(count int) int {
	var taken [lastPort - firstPort + 1]bool
	for _, c := range r.components {
		for _, i := range c.instances {
			for n := 0; i.wish.port != 0 && n < len(c.Ports); n++ {
				taken[(i.wish.port+n-firstPort)%len(taken)] = true
			}
		}
	}
	choices := len(taken) - count + 1
	from := r.random.IntN(choices)
	for n := range choices {
		if at := (from + n) % choices; !slices.Contains(taken[at:at+count], true) {
			return firstPort + at
		}
	}
	return firstPort + from
}

// moved hears that the component's list of addresses is no longer what its dependents were told.
func (c *component) moved() {
	for _, dependent := range c.dependents {
		for _, i := range dependent.instances {
			i.stale = i.container != nil && i.state != Granted
		}
	}
}

// knowsPeers reports whether each instance of the components that c needs has an address. One that
// is pausing after a failure counts with its last, and one that is about to get another does not.
func (c *component) knowsPeers(now time.Time) bool {
	return !slices.ContainsFunc(c.needs, func(needed *component) bool {
		return slices.ContainsFunc(needed.instances[:needed.Count], func(i *instance) bool {
			return i.container == nil && (i.host == "" || !i.due.After(now))
		})
	})
}

// peers returns the variables that list those addresses, in the order of their instances.
func (c *component) peers() (env []*pb.StringStringMap) {
	for _, needed := range c.needs {
		list := func(name string, entry func(*instance) string) {
			var entries []string
			for _, i := range needed.instances[:needed.Count] {
				entries = append(entries, entry(i))
			}
			env = append(env, variable(name, strings.Join(entries, ",")))
		}
		list("HOSTS_"+needed.Name, func(i *instance) string { return i.host })
		for n, port := range needed.Ports {
			list("ADDRESSES_"+needed.Name+"_"+port, func(i *instance) string { return net.JoinHostPort(i.host, strconv.Itoa(i.port+n)) })
		}
	}
	return env
}

// variables tell an instance who and where it is.
func (i *instance) variables() []*pb.StringStringMap {
	env := []*pb.StringStringMap{variable("COMPONENT", i.of.Name), variable("INDEX", strconv.Itoa(i.index)), variable("HOST", i.host)}
	for n, port := range i.of.Ports {
		env = append(env, variable("PORT_"+port, strconv.Itoa(i.port+n)))
	}
	return env
}

func variable(name, value string) *pb.StringStringMap {
	return ship.Variable("BOBBIN_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), value)
}
