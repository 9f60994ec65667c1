package cluster

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/queueconf"
)

// Before Hadoop 3.3 the Capacity scheduler knows a queue by its last name alone,
// and kills a recovered application whose record gives a path. Beside such a
// ResourceManager a record has that name, and the path in a field of ours.

// queuePathField is far beyond the fields of stock, which passes over it.
const queuePathField protowire.Number = 1001

// shortenQueue rewrites a running application's record for an older ResourceManager.
func (c *Cluster) shortenQueue(record *pb.ApplicationStateData) {
	if !c.cfg.StoreLeafNames || c.sched.Tree().Scheduler != queueconf.Capacity {
		return
	}
	path := record.GetApplicationSubmissionContext().GetQueue()
	name := leafName(path)
	if c.sched.Ambiguous(name) { // only a vendor's back-port allows that, and it takes paths
		return
	}
	record.ApplicationSubmissionContext = proto.CloneOf(record.GetApplicationSubmissionContext())
	record.ApplicationSubmissionContext.Queue = &name
	unknown := protowire.AppendTag(record.ProtoReflect().GetUnknown(), queuePathField, protowire.BytesType)
	record.ProtoReflect().SetUnknown(protowire.AppendString(unknown, path))
}

// restoreQueue gives a recovered application its queue's path, whoever wrote the record.
func (c *Cluster) restoreQueue(a *app) {
	path := takeQueuePath(a.foreign)
	if leafName(path) != a.queue() {
		path = c.sched.RecoveredQueue(a.user, a.context.GetApplicationName(), a.queue())
	}
	if path != a.queue() {
		a.amend(func(context *pb.ApplicationSubmissionContext) { context.Queue = &path })
	}
}

func leafName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// takeQueuePath removes our field from a record's unknown ones, and returns its value.
func takeQueuePath(record *pb.ApplicationStateData) (path string) {
	var others []byte
	for rest := []byte(record.ProtoReflect().GetUnknown()); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest) // decoding the record has checked it
		if number == queuePathField && kind == protowire.BytesType {
			path, _ = protowire.ConsumeString(rest[protowire.SizeTag(number):])
		} else {
			others = append(others, rest[:size]...)
		}
		rest = rest[size:]
	}
	record.ProtoReflect().SetUnknown(others)
	return path
}
