package labels

import (
	"bytes"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/nodestore"
)

// StoreName is that of the label store's files.
const StoreName = "nodelabel"

// The codes of the edits.
const (
	addLabels = iota
	labelNodes
	removeLabels
)

// Stored is a table as a [nodestore.Table].
type Stored struct {
	*Table
	// Central is false if nodes label themselves. What the files say of nodes is then passed over.
	Central bool
}

// ReadMirror implements [nodestore.Table].
func (s Stored) ReadMirror(r *bytes.Reader) error {
	if err := nodestore.Apply(r, new(pb.AddToClusterNodeLabelsRequest), s.Add); err != nil || r.Len() == 0 || !s.Central {
		return err
	}
	return nodestore.Apply(r, new(pb.ReplaceLabelsOnNodeRequest), s.Replace)
}

// Replay implements [nodestore.Table].
func (s Stored) Replay(code int32, r *bytes.Reader) error {
	switch {
	case code == addLabels:
		return nodestore.ApplyIfPossible(r, new(pb.AddToClusterNodeLabelsRequest), s.Add)
	case code == labelNodes && s.Central:
		return nodestore.ApplyIfPossible(r, new(pb.ReplaceLabelsOnNodeRequest), s.Replace)
	case code == labelNodes:
		return nodestore.ApplyIfPossible(r, new(pb.ReplaceLabelsOnNodeRequest), NewTable().Replace)
	case code == removeLabels:
		return nodestore.ApplyIfPossible(r, new(pb.RemoveFromClusterNodeLabelsRequest), s.Remove)
	default:
		return fmt.Errorf("no edit has the code %d", code)
	}
}

// Mirror implements [nodestore.Table].
func (s Stored) Mirror() []proto.Message {
	return []proto.Message{
		&pb.AddToClusterNodeLabelsRequest{NodeLabels: s.Labels()}, &pb.ReplaceLabelsOnNodeRequest{NodeToLabels: Entries(s.Nodes())},
	}
}
