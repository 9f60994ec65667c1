// Package ids holds YARN's identifiers as small comparable values, with their
// text and wire forms.
package ids

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// App identifies an application.
type App struct {
	Cluster int64 // when the ResourceManager that issued it became active, in Unix milliseconds
	Number  int32
}

// Attempt identifies one run of an application's master. Numbers start at 1.
type Attempt struct {
	App    App
	Number int32
}

// Container identifies a container.
type Container struct {
	Attempt Attempt
	Number  int64 // the granting ResourceManager's epoch, above a counter from 1
}

// Node identifies a NodeManager by the address of its container port.
type Node struct {
	Host string
	Port int32
}

const counterBits = 40

// Attempt returns the id of the application's attempt with that number.
func (a App) Attempt(number int32) Attempt { return Attempt{a, number} }

// Container returns the id of a container that was granted to the attempt.
func (a Attempt) Container(epoch, counter int64) Container {
	return Container{a, epoch<<counterBits | counter}
}

// App returns the application that the container belongs to.
func (c Container) App() App { return c.Attempt.App }

// Epoch counts the ResourceManager's restarts before the container's grant.
func (c Container) Epoch() int64 { return c.Number >> counterBits }

// Counter is the container's place among its attempt's grants in that epoch.
func (c Container) Counter() int64 { return c.Number & (1<<counterBits - 1) }

// Compare orders applications by the time of their issue.
func (a App) Compare(b App) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Number, b.Number))
}

// Compare orders attempts by application, then by number.
func (a Attempt) Compare(b Attempt) int {
	return cmp.Or(a.App.Compare(b.App), cmp.Compare(a.Number, b.Number))
}

// Compare orders containers by attempt, then by number.
func (c Container) Compare(d Container) int {
	return cmp.Or(c.Attempt.Compare(d.Attempt), cmp.Compare(c.Number, d.Number))
}

// Compare orders nodes by host, then by port.
func (n Node) Compare(m Node) int {
	return cmp.Or(strings.Compare(n.Host, m.Host), cmp.Compare(n.Port, m.Port))
}

// String returns host:port.
func (n Node) String() string { return string(n.AppendText(make([]byte, 0, 64))) }

// AppendText appends host:port.
func (n Node) AppendText(b []byte) []byte {
	return strconv.AppendInt(append(append(b, n.Host...), ':'), int64(n.Port), 10)
}

// Proto returns the wire form.
func (a App) Proto() *pb.ApplicationId {
	return &pb.ApplicationId{Id: &a.Number, ClusterTimestamp: &a.Cluster}
}

// Proto returns the wire form.
func (a Attempt) Proto() *pb.ApplicationAttemptId {
	return &pb.ApplicationAttemptId{ApplicationId: a.App.Proto(), AttemptId: &a.Number}
}

// Proto returns the wire form. It leaves app_id unset, as Java does: some of
// Java's records compare their messages field by field.
func (c Container) Proto() *pb.ContainerId {
	return &pb.ContainerId{AppAttemptId: c.Attempt.Proto(), Id: &c.Number}
}

// Proto returns the wire form.
func (n Node) Proto() *pb.NodeId { return &pb.NodeId{Host: &n.Host, Port: &n.Port} }

// AppFromProto reads the wire form; nil gives the zero value.
func AppFromProto(p *pb.ApplicationId) App { return App{p.GetClusterTimestamp(), p.GetId()} }

// AttemptFromProto reads the wire form; nil gives the zero value.
func AttemptFromProto(p *pb.ApplicationAttemptId) Attempt {
	return Attempt{AppFromProto(p.GetApplicationId()), p.GetAttemptId()}
}

// ContainerFromProto reads the wire form; nil gives the zero value.
func ContainerFromProto(p *pb.ContainerId) Container {
	return Container{AttemptFromProto(p.GetAppAttemptId()), p.GetId()}
}

// NodeFromProto reads the wire form; nil gives the zero value.
func NodeFromProto(p *pb.NodeId) Node { return Node{p.GetHost(), p.GetPort()} }
