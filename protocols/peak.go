package protocols

import (
	"strconv"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// peakMemoryKey names an attribute of a container's status. Stock passes over attributes that it doesn't know.
const peakMemoryKey = "bobbin.peak-memory-mb"

// SetPeakMemory adds to a status the most memory that the container has been seen to use.
func SetPeakMemory(status *pb.ContainerStatus, mib int64) {
	status.ContainerAttributes = append(status.ContainerAttributes,
		&pb.StringStringMap{Key: new(peakMemoryKey), Value: new(strconv.FormatInt(mib, 10))})
}

// PeakMemory returns what SetPeakMemory added, or 0.
func PeakMemory(status *pb.ContainerStatus) int64 {
	for _, attribute := range status.GetContainerAttributes() {
		if attribute.GetKey() == peakMemoryKey {
			mib, _ := strconv.ParseUint(attribute.GetValue(), 10, 32)
			return int64(mib)
		}
	}
	return 0
}
