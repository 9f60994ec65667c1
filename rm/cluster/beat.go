package cluster

import (
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Beat is a node's heartbeat. What every one holds is read in place, so a Beat lasts no longer
// than the bytes. It can be read into again once the cluster has taken it.
type Beat struct {
	Node ids.Node
	// Rare holds the fields that a heartbeat may lack, and is nil if it has none.
	Rare *pb.NodeHeartbeatRequest
	// TokenSequence numbers the system credentials that the node holds.
	TokenSequence int64

	responseID            int32
	containerKey, nodeKey int32 // the ids of those that the node holds
	statuses              []status
	vitals
	rare []byte
}

// vitals is how a node is doing. Heartbeats repeat it and few ever ask, so it stays encoded.
type vitals struct {
	health                []byte // a NodeHealthStatus, or nil
	containerUse, hostUse []byte // each a ResourceUtilization, or nil
}

// Read decodes a NodeHeartbeatRequest.
func (b *Beat) Read(request []byte) (err error) {
	*b = Beat{statuses: b.statuses[:0], rare: b.rare[:0]}
	var f pbwire.Field
	for rest := request; len(rest) > 0 && err == nil; request = rest {
		switch rest, err = f.Cut(request); {
		case err != nil:
		case f.Tag == 1<<3|pbwire.Delimited:
			err = b.readNodeStatus(f.Bytes)
		case f.Tag == 2<<3|pbwire.Delimited:
			b.containerKey = int32(pbwire.Find(f.Bytes, 1).Value)
		case f.Tag == 3<<3|pbwire.Delimited:
			b.nodeKey = int32(pbwire.Find(f.Bytes, 1).Value)
		case f.Tag == 8<<3|pbwire.Varint:
			b.TokenSequence = int64(f.Value)
		default:
			b.rare = append(b.rare, request[:len(request)-len(rest)]...)
		}
	}
	if err != nil || len(b.rare) == 0 {
		return err
	}
	b.Rare = new(pb.NodeHeartbeatRequest)
	return hadooprpc.Decode(b.rare, b.Rare)
}

func (b *Beat) readNodeStatus(message []byte) (err error) {
	var f pbwire.Field
	for rest := message; len(rest) > 0 && err == nil; message = rest {
		if rest, err = f.Cut(message); err != nil {
			break
		}
		switch f.Tag {
		case 1<<3 | pbwire.Delimited:
			b.Node = ids.Node{Host: string(pbwire.Find(f.Bytes, 1).Bytes), Port: int32(pbwire.Find(f.Bytes, 2).Value)}
		case 2<<3 | pbwire.Varint:
			b.responseID = int32(f.Value)
		case 3<<3 | pbwire.Delimited:
			b.statuses = append(b.statuses, status{})
			err = b.statuses[len(b.statuses)-1].read(f.Bytes)
		case 4<<3 | pbwire.Delimited:
			b.health = f.Bytes
		case 6<<3 | pbwire.Delimited:
			b.containerUse = f.Bytes
		case 7<<3 | pbwire.Delimited:
			b.hostUse = f.Bytes
		default: // the pieces of a message are merged when it is decoded
			b.rare = pbwire.Bytes(b.rare, 1, message[:len(message)-len(rest)])
		}
	}
	return err
}

// decoded returns as much of a message as can be decoded, or nil for no bytes.
func decoded[M any, P interface {
	*M
	proto.Message
}](encoded []byte) P {
	if encoded == nil {
		return nil
	}
	message := P(new(M))
	_ = hadooprpc.Decode(encoded, message) // what we act on has been read already
	return message
}

// keep copies a part of a Beat over the last one.
func keep(last, part []byte) []byte {
	if part == nil {
		return nil
	}
	return append(last[:0], part...)
}

// memoryAndCores reads a ResourceUtilization. It passes over the negative number or NaN of a node
// that can't measure its cores, which would spoil their sum for good.
func memoryAndCores(use []byte) (mib int64, cores float64) {
	mib = int64(int32(pbwire.Find(use, 1).Value))
	if cpu := math.Float32frombits(uint32(pbwire.Find(use, 3).Value)); cpu > 0 && cpu < 1<<20 {
		cores = float64(cpu)
	}
	return mib, cores
}
