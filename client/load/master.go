package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// master is an unmanaged application. Unlike [client.Master] it runs every grant, asked for or not,
// and keeps nothing for a restart.
type master struct {
	load  *Load
	index int
	size  *pb.Resource
	app   ids.App      // zero until it has an id
	link  *client.Link // nil until it has its token

	next      *pb.AllocateRequest
	owed      float64          // containers that are wanted and not yet granted; negative after a surplus
	asked     int32            // in the last call
	preferred map[string]int32 // the hosts and racks of the last call
	started   map[int64]bool   // by container number, until their end is heard
}

func (l *Load) newMaster(i int, avoid []string) *master {
	return &master{
		load: l, index: i, size: resource.Types{}.Proto(resource.Of(l.shape.Sizes[i%len(l.shape.Sizes)], 1)), started: map[int64]bool{},
		next: &pb.AllocateRequest{BlacklistRequest: &pb.ResourceBlacklistRequest{BlacklistAdditions: avoid}},
	}
}

// owner returns a client of the user whose application this is.
func (m *master) owner() *client.Client {
	login := m.load.login
	if users := m.load.shape.Users; users > 0 {
		// Dividing first gives each queue several users, whatever factors the two numbers share.
		login.User = fmt.Sprint("bench", (m.index/len(m.load.shape.Queues)+m.index)%users)
	}
	return client.New(client.RMEndpoint(m.load.cfg, conf.RMAddress), login, nil)
}

func (m *master) submit(ctx context.Context) error {
	rm, queues := m.owner(), m.load.shape.Queues
	defer rm.Close()
	app, token, err := rm.SubmitUnmanaged(ctx, Submission(queues[m.index%len(queues)]))
	if m.app = app; err != nil {
		return err
	}
	login := m.load.login
	login.Token = &hadooprpc.Token{Identifier: token.GetIdentifier(), Password: token.GetPassword()}
	m.link = client.NewLink(client.RMEndpoint(m.load.cfg, conf.RMSchedulerAddress), login, nil)
	_, err = protocols.RegisterApplicationMaster.Call(ctx, m.link, &pb.RegisterApplicationMasterRequest{
		Host: new(""), RpcPort: new(int32(-1)), TrackingUrl: new(""),
	})
	return err
}

// Submission describes an application of the load, for [client.Client.SubmitUnmanaged].
func Submission(queue string) *pb.ApplicationSubmissionContext {
	return &pb.ApplicationSubmissionContext{ApplicationName: new("bobbin bench"), ApplicationType: new("BENCH"), Queue: &queue}
}

// run times each call from when it was due, so that a stall counts against all the calls that it delays.
func (m *master) run(ctx context.Context) error {
	timer, interval := time.NewTimer(0), m.load.shape.Interval
	for due := time.Now().Add(rand.N(interval)); pause(ctx, timer, time.Until(due)); due = due.Add(interval) {
		m.next.Ask, m.next.Progress = m.asks(), new(float32(0.5))
		var reply emptypb.Empty // which keeps every field as bytes
		if err := m.link.Invoke(ctx, protocols.Allocate.Protocol, protocols.Allocate.Name, m.next, &reply); err != nil {
			return err
		}
		counts := m.load.tally.Load()
		counts.allocates.add(time.Since(due))
		m.next = new(pb.AllocateRequest)
		if err := m.take(reply.ProtoReflect().GetUnknown(), counts); err != nil {
			return err
		}
	}
	return nil
}

// asks states the whole demand. Counts are absolute, so the last call's places are withdrawn.
func (m *master) asks() []*pb.ResourceRequest {
	shape, nodes := &m.load.shape, &m.load.nodes
	var wanted float64
	if shape.Rate > 0 {
		// The last call's grants are likely to come with this one's reply. Asking for them again would make the rate swing.
		m.owed += shape.Rate * shape.Interval.Seconds() / float64(shape.Apps)
		wanted = m.owed - float64(m.asked)
	} else {
		wanted = 1 + 2*float64(shape.Nodes)*float64(shape.NodeMemory)/float64(m.size.GetMemory())/float64(shape.Apps)
	}
	count := int32(min(max(wanted, 0), 1<<30))
	m.asked = count
	asks := []*pb.ResourceRequest{m.ask("*", count)}
	if shape.PreferredHosts == 0 {
		return asks
	}
	places := map[string]int32{}
	for range min(shape.PreferredHosts, int(count)) {
		host := nodes.all[rand.N(len(nodes.all))].ID().Host
		places[host]++
		places[nodes.racks[host]]++
	}
	for place := range m.preferred {
		if places[place] == 0 {
			asks = append(asks, m.ask(place, 0))
		}
	}
	for place, count := range places {
		asks = append(asks, m.ask(place, count))
	}
	m.preferred = places
	return asks
}

func (m *master) ask(place string, count int32) *pb.ResourceRequest {
	return &pb.ResourceRequest{Priority: &pb.Priority{Priority: new(int32(1))}, ResourceName: &place, Capability: m.size, NumContainers: &count}
}

// take reads an AllocateResponse in place. Decoding it would cost more than the ResourceManager spends on making it.
func (m *master) take(reply []byte, counts *tally) (err error) {
	var f pbwire.Field
	for len(reply) > 0 && err == nil {
		switch reply, err = f.Cut(reply); f.Tag {
		case 2<<3 | pbwire.Varint:
			m.next.ResponseId = new(int32(f.Value))
		case 3<<3 | pbwire.Delimited:
			err = m.start(f.Bytes)
		case 4<<3 | pbwire.Delimited:
			number, exit := int64(pbwire.Find(pbwire.Find(f.Bytes, 1).Bytes, 3).Value), pbwire.Find(f.Bytes, 4)
			if m.started[number] && exit.Tag != 0 && exit.Value == 0 {
				counts.finished.Add(1)
			} else {
				counts.aborted.Add(1)
			}
			delete(m.started, number)
		}
	}
	return err
}

// start runs an encoded Container on its node.
func (m *master) start(container []byte) error {
	where, token := pbwire.Find(container, 2).Bytes, pbwire.Find(container, 6).Bytes
	node := m.load.nodes.byHost[string(pbwire.Find(where, 1).Bytes)]
	if node == nil || pbwire.Find(where, 2).Value != nodePort { // a real node has joined
		var id ids.Container
		err := id.Merge(pbwire.Find(container, 1).Bytes)
		m.next.Release = append(m.next.Release, id.Proto())
		return err
	}
	id, err := node.Start(&pb.Token{Identifier: pbwire.Find(token, 1).Bytes, Password: pbwire.Find(token, 2).Bytes}, m.load.shape.ContainerTime)
	m.started[id.Number] = true
	m.owed--
	return err
}

func (m *master) finish(ctx context.Context) error {
	if m == nil || m.app == (ids.App{}) {
		return nil
	}
	if m.link != nil {
		req := &pb.FinishApplicationMasterRequest{FinalApplicationStatus: pb.FinalApplicationStatus_APP_SUCCEEDED.Enum()}
		if _, err := protocols.FinishApplicationMaster.Call(ctx, m.link, req); err == nil {
			return nil
		}
	}
	rm := m.owner()
	defer rm.Close()
	return rm.Kill(ctx, m.app, "bobbin bench has ended")
}

func (m *master) close() {
	if m != nil && m.link != nil {
		_ = m.link.Close() // it never fails
	}
}
