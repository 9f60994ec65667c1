package resource

import (
	"cmp"
	"math"
	"slices"
)

// Calculator says which kinds of resource count towards fit, limits and
// rounding. The zero value counts memory only, as Hadoop's default does.
type Calculator struct {
	beyondMemory int
}

// Dominant returns the calculator that counts every one of the types, and
// compares amounts by their largest share of the cluster.
func Dominant(types Types) Calculator { return Calculator{types.Len() - 1} }

// MemoryOnly reports whether cores and custom resources go uncounted.
func (c Calculator) MemoryOnly() bool { return c.beyondMemory == 0 }

// Kinds is the number of places, from the first, that count.
func (c Calculator) Kinds() int { return c.beyondMemory + 1 }

// Fits reports whether room holds v.
func (c Calculator) Fits(v, room Vector) bool {
	for i := range c.Kinds() {
		if v[i] > room[i] {
			return false
		}
	}
	return true
}

// Share is the largest fraction that v takes of any kind that the whole has.
func (c Calculator) Share(v, whole Vector) float64 {
	var share float64
	for i := range c.Kinds() {
		if whole[i] > 0 {
			share = max(share, float64(v[i])/float64(whole[i]))
		}
	}
	return share
}

// DominantKind is the place of the kind of which v takes the largest fraction.
func (c Calculator) DominantKind(v, whole Vector) int {
	dominant := Memory
	for i := range c.Kinds() {
		if whole[i] > 0 && float64(v[i])*float64(whole[dominant]) > float64(v[dominant])*float64(whole[i]) {
			dominant = i
		}
	}
	return dominant
}

// Compare orders two amounts by their largest share of the whole, then by the next largest.
func (c Calculator) Compare(v, w, whole Vector) int {
	if c.MemoryOnly() || whole[Memory] == 0 {
		return cmp.Compare(v[Memory], w[Memory])
	}
	if order := cmp.Compare(c.Share(v, whole), c.Share(w, whole)); order != 0 {
		return order
	}
	a, b := c.Shares(v, whole), c.Shares(w, whole)
	return slices.Compare(a[:], b[:])
}

// Shares lists the fractions that v takes of the whole, largest first.
func (c Calculator) Shares(v, whole Vector) (shares [MaxTypes]float64) {
	for i := range c.Kinds() {
		if whole[i] > 0 {
			shares[i] = float64(v[i]) / float64(whole[i])
		}
	}
	slices.Sort(shares[:c.Kinds()])
	slices.Reverse(shares[:c.Kinds()])
	return shares
}

// Smaller returns whichever amount compares lower, or v on a tie.
func (c Calculator) Smaller(v, w, whole Vector) Vector {
	if c.Compare(v, w, whole) <= 0 {
		return v
	}
	return w
}

// Larger returns whichever amount compares higher, or v on a tie.
func (c Calculator) Larger(v, w, whole Vector) Vector {
	if c.Compare(v, w, whole) >= 0 {
		return v
	}
	return w
}

// ScaleDown multiplies v by a factor and drops the fractions.
func (c Calculator) ScaleDown(v Vector, factor float64) Vector {
	for i := range c.Kinds() {
		v[i] = int64(min(float64(v[i])*factor, Vast))
	}
	return c.counted(v)
}

// ScaleUp multiplies v by a factor and rounds the fractions up.
func (c Calculator) ScaleUp(v Vector, factor float64) Vector {
	for i := range c.Kinds() {
		v[i] = int64(math.Ceil(min(float64(v[i])*factor, Vast)))
	}
	return c.counted(v)
}

// RoundUp raises each amount, which must not be negative, to a multiple of its step.
func (c Calculator) RoundUp(v, step Vector) Vector {
	for i := range c.Kinds() {
		if step[i] > 1 {
			v[i] = (v[i] + step[i] - 1) / step[i] * step[i]
		}
	}
	return c.counted(v)
}

// RoundDown lowers each amount, which must not be negative, to a multiple of its step.
func (c Calculator) RoundDown(v, step Vector) Vector {
	for i := range c.Kinds() {
		if step[i] > 1 {
			v[i] -= v[i] % step[i]
		}
	}
	return c.counted(v)
}

// Vast is an amount that stands for no limit, yet is safe to add to another.
const Vast = 1 << 56

// counted drops what does not count. Hadoop gives one core to any amount of
// memory, which is why its containers have one core under the default calculator.
func (c Calculator) counted(v Vector) Vector {
	if c.MemoryOnly() {
		return Of(v[Memory], min(v[Memory], 1))
	}
	return v
}
