package protocols

import (
	"strconv"

	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// peakMemoryKey names an attribute of a container's status. Stock passes over attributes that it doesn't know.
const peakMemoryKey = "bobbin.peak-memory-mb"

// SetPeakMemory adds to a status the most memory that the container has been seen to use.
func SetPeakMemory(status *pb.ContainerStatus, mib int64) {
	status.ContainerAttributes = append(status.ContainerAttributes,
		&pb.StringStringMap{Key: new(peakMemoryKey), Value: new(strconv.FormatInt(mib, 10))})
}

// PeakMemory returns the amount in an encoded attribute that SetPeakMemory added, or 0 for any other.
func PeakMemory(attribute []byte) int64 {
	var key, value pbwire.Field
	rest, err := key.Cut(attribute)
	if err != nil || string(key.Bytes) != peakMemoryKey {
		return 0
	}
	_, _ = value.Cut(rest) // which leaves no number if it fails
	mib, _ := strconv.ParseUint(string(value.Bytes), 10, 32)
	return int64(mib)
}
