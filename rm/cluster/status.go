package cluster

import (
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Nodes repeat the status of every container each second, and all that happens to one is that
// the last goes on to its master. So statuses stay encoded.

// status is a ContainerStatus.
type status struct {
	id      ids.Container
	done    bool
	exit    int32
	peakMiB int64
	encoded []byte
}

func newStatus(id ids.Container, state pb.ContainerState, exit int32, diagnostics string) status {
	encoded := pbwire.Int(id.Append(make([]byte, 0, 48+len(diagnostics)), 1), 2, state)
	return status{id: id, done: state == pb.ContainerState_C_COMPLETE, exit: exit, encoded: pbwire.Int(pbwire.Bytes(encoded, 3, diagnostics), 4, exit)}
}

func (s *status) read(encoded []byte) (err error) {
	*s = status{exit: exitInvalid, encoded: encoded}
	var f pbwire.Field
	for len(encoded) > 0 && err == nil {
		switch encoded, err = f.Cut(encoded); {
		case err != nil:
		case f.Tag == 1<<3|pbwire.Delimited:
			err = s.id.Merge(f.Bytes)
		case f.Tag == 2<<3|pbwire.Varint:
			s.done = pb.ContainerState(f.Value) == pb.ContainerState_C_COMPLETE
		case f.Tag == 4<<3|pbwire.Varint:
			s.exit = int32(f.Value)
		case f.Tag == 7<<3|pbwire.Delimited:
			s.peakMiB = max(s.peakMiB, protocols.PeakMemory(f.Bytes))
		}
	}
	return err
}

// decodeStatus returns as much of a status as can be decoded.
func decodeStatus(encoded []byte) *pb.ContainerStatus {
	decoded := new(pb.ContainerStatus)
	_ = proto.Unmarshal(encoded, decoded) // at worst a part that we have no use for is faulty
	return decoded
}

// Beat is a node's heartbeat. It can be read into again once the cluster has taken it.
type Beat struct {
	*pb.NodeHeartbeatRequest // less its containers' statuses

	statuses []status // parts of the bytes that were read
	others   []byte
}

// Read decodes a NodeHeartbeatRequest.
func (b *Beat) Read(request []byte) (err error) {
	b.statuses, b.others = b.statuses[:0], b.others[:0]
	var f pbwire.Field
	for rest := request; len(rest) > 0 && err == nil; request = rest {
		if rest, err = f.Cut(request); err == nil && f.Tag == 1<<3|pbwire.Delimited {
			err = b.readNodeStatus(f.Bytes)
		} else {
			b.others = append(b.others, request[:len(request)-len(rest)]...)
		}
	}
	if err != nil {
		return err
	}
	b.NodeHeartbeatRequest = new(pb.NodeHeartbeatRequest) // the cluster keeps parts of it
	return hadooprpc.Decode(b.others, b.NodeHeartbeatRequest)
}

func (b *Beat) readNodeStatus(message []byte) (err error) {
	var f pbwire.Field
	var start int
	b.others, start = pbwire.Open(b.others, 1)
	for rest := message; len(rest) > 0 && err == nil; message = rest {
		if rest, err = f.Cut(message); err == nil && f.Tag == 3<<3|pbwire.Delimited {
			b.statuses = append(b.statuses, status{})
			err = b.statuses[len(b.statuses)-1].read(f.Bytes)
		} else {
			b.others = append(b.others, message[:len(message)-len(rest)]...)
		}
	}
	b.others = pbwire.Close(b.others, start)
	return err
}
