// Package resource counts memory, cores and a cluster's custom resources.
package resource

// The places in a [Vector]. Custom resources follow VCores in the order of their [Types].
const (
	Memory = iota // in MiB
	VCores

	// MaxTypes is the most kinds of resource that a cluster can count, memory and cores included.
	MaxTypes = 8
)

// Vector is an amount of each kind of resource.
type Vector [MaxTypes]int64

// Of returns an amount of memory and cores.
func Of(memoryMiB, vcores int64) Vector { return Vector{Memory: memoryMiB, VCores: vcores} }

// Plus returns the sum.
func (v Vector) Plus(w Vector) Vector {
	for i := range v {
		v[i] += w[i]
	}
	return v
}

// Minus returns the difference, which may be negative.
func (v Vector) Minus(w Vector) Vector {
	for i := range v {
		v[i] -= w[i]
	}
	return v
}

// Times returns n times each amount.
func (v Vector) Times(n int64) Vector {
	for i := range v {
		v[i] *= n
	}
	return v
}

// Min returns the smaller amount of each kind.
func (v Vector) Min(w Vector) Vector {
	for i := range v {
		v[i] = min(v[i], w[i])
	}
	return v
}

// Max returns the larger amount of each kind.
func (v Vector) Max(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i], w[i])
	}
	return v
}

// Within reports whether no amount exceeds the limit's.
func (v Vector) Within(limit Vector) bool {
	for i := range v {
		if v[i] > limit[i] {
			return false
		}
	}
	return true
}
