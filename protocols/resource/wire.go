package resource

import (
	"math"

	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Append appends what [Types.Proto] returns, as the field with that number.
func (t Types) Append(b []byte, number int, v *Vector) []byte {
	b, start := pbwire.Open(b, number)
	b = pbwire.Int(pbwire.Int(b, 1, v[Memory]), 2, wireCores(v[VCores]))
	for i, custom := range t.custom {
		var entry int
		b, entry = pbwire.Open(b, 3)
		b = pbwire.Int(pbwire.Bytes(b, 1, custom.Name), 2, v[firstCustom+i])
		b = pbwire.Int(pbwire.Bytes(b, 3, custom.Units), 4, pb.ResourceTypes_COUNTABLE)
		b = pbwire.Close(b, entry)
	}
	return pbwire.Close(b, start)
}

func wireCores(cores int64) int32 { return int32(max(min(cores, math.MaxInt32), math.MinInt32)) }
