package harness

import (
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Resource describes a file that exists as a FILE resource.
func (h *HDFS) Resource(t T, name string, visibility pb.LocalResourceVisibility) *pb.LocalResource {
	t.Helper()
	info, err := h.Client(t).Stat(name)
	Check(t, err)
	return &pb.LocalResource{
		Resource: hadoopfs.ParseLocation(h.URI + name).Proto(), Size: new(info.Size()), Timestamp: new(info.ModTime().UnixMilli()),
		Type: pb.LocalResourceType_FILE.Enum(), Visibility: &visibility,
	}
}
