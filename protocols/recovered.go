package protocols

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// recoveredMark is a field far beyond stock's, which passes over it.
var recoveredMark = protowire.AppendVarint(protowire.AppendTag(nil, 1001, protowire.VarintType), 1)

// MarkRecovered says that a registering node has forgotten no container that it
// ever accepted. A grant that it does not list may still be on its way there.
func MarkRecovered(req *pb.RegisterNodeManagerRequest) { req.ProtoReflect().SetUnknown(recoveredMark) }

// Recovered reports whether MarkRecovered was called.
func Recovered(req *pb.RegisterNodeManagerRequest) bool {
	return bytes.Equal(req.ProtoReflect().GetUnknown(), recoveredMark)
}
