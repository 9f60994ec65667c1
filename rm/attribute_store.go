package rm

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
	"github.com/bobbin-yarn/bobbin/rm/nodestore"
)

// openAttributes reads the attributes that administrators have set. It changes no file.
func (s *services) openAttributes(ctx context.Context) error {
	store := s.newNodeStore("nodeattribute", conf.AttributeStore.Get(s.cfg), "node-attribute")
	if err := store.load(ctx, func() nodestore.Table { s.attributes = newAttributes(); return s.attributes }); err != nil {
		return conf.AttributeStore.Errorf(s.cfg, "cannot read the node attributes: %w", err)
	}
	s.attributes.store = store
	return nil
}

// assignStored is assign, once the outcome is stored.
func (a *attributes) assignStored(ctx context.Context, req *pb.NodesToAttributesMappingRequest) error {
	hadooprpc.Hold(ctx)
	a.storing.Lock()
	defer a.storing.Unlock()
	next := newAttributes()
	if err := next.assign(a.assigned()); err != nil {
		return err
	}
	if err := next.assign(req); err != nil {
		return err
	}
	if err := a.store.save(ctx, next); err != nil {
		return yarnerr.IO.Errorf("The attributes are as they were, since %s cannot be written: %w", a.store.url, err)
	}
	return a.assign(req)
}

// assigned returns the request that would set all that administrators have set.
func (a *attributes) assigned() *pb.NodesToAttributesMappingRequest {
	all := &pb.NodesToAttributesMappingRequest{Operation: pb.AttributeMappingOperationType_REPLACE.Enum()}
	for _, entry := range a.byHost(nil) {
		entry.NodeAttributes = slices.DeleteFunc(entry.NodeAttributes, func(attribute *pb.NodeAttribute) bool {
			return attribute.GetAttributeKey().GetAttributePrefix() != assignedPrefix
		})
		if len(entry.NodeAttributes) > 0 {
			all.NodeToAttributes = append(all.NodeToAttributes, entry)
		}
	}
	return all
}

// ReadMirror implements [nodestore.Table].
func (a *attributes) ReadMirror(r *bytes.Reader) error {
	return nodestore.Apply(r, new(pb.NodesToAttributesMappingRequest), a.assign)
}

// Replay implements [nodestore.Table]. Each of the three edits names its operation again in its message.
func (a *attributes) Replay(code int32, r *bytes.Reader) error {
	if code < 0 || code > 2 {
		return fmt.Errorf("no edit has the code %d", code)
	}
	return nodestore.ApplyIfPossible(r, new(pb.NodesToAttributesMappingRequest), a.assign)
}

// Mirror implements [nodestore.Table].
func (a *attributes) Mirror() []proto.Message { return []proto.Message{a.assigned()} }
