package resource

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Type is one kind of resource.
type Type struct {
	Name  string
	Units string
}

// Types gives meaning to the places of a [Vector]. The zero value counts
// memory and cores only.
type Types struct {
	custom []Type
}

const firstCustom = VCores + 1

var (
	mandatory = []Type{Memory: {"memory-mb", "Mi"}, VCores: {"vcores", ""}}
	validName = regexp.MustCompile(`^([[:alnum:]]+([.-]+[[:alnum:]]+)*/)?[[:alpha:]][\w.-]*$`)
)

// NewTypes returns memory and cores, followed by a cluster's custom resources.
func NewTypes(custom ...Type) (Types, error) {
	if len(custom) > MaxTypes-firstCustom {
		return Types{}, fmt.Errorf("%d custom resource types are over the limit of %d", len(custom), MaxTypes-firstCustom)
	}
	var types Types
	for _, t := range custom {
		if !validName.MatchString(t.Name) {
			return Types{}, fmt.Errorf("%q is not a valid resource name, such as fpga or yarn.io/gpu", t.Name)
		}
		if _, taken := types.Index(t.Name); taken || t.Name == "memory" {
			return Types{}, fmt.Errorf("resource %q is already defined", t.Name)
		}
		if _, err := Convert(0, t.Units, ""); err != nil {
			return Types{}, fmt.Errorf("resource %q: %w", t.Name, err)
		}
		types.custom = append(types.custom, t)
	}
	return types, nil
}

// Len is the number of places in use.
func (t Types) Len() int { return firstCustom + len(t.custom) }

// All lists the types, each at its place in a [Vector].
func (t Types) All() []Type { return slices.Concat(mandatory, t.custom) }

// Index returns the place of the resource with that name.
func (t Types) Index(name string) (int, bool) {
	i := slices.IndexFunc(t.All(), func(t Type) bool { return t.Name == name })
	return i, i >= 0
}

// Proto returns the wire form of v.
func (t Types) Proto(v Vector) *pb.Resource {
	p := &pb.Resource{Memory: new(v[Memory]), VirtualCores: new(wireCores(v[VCores]))}
	for i, custom := range t.custom {
		p.ResourceValueMap = append(p.ResourceValueMap, &pb.ResourceInformation{
			Key: new(custom.Name), Value: new(v[firstCustom+i]), Units: new(custom.Units), Type: pb.ResourceTypes_COUNTABLE.Enum(),
		})
	}
	return p
}

// FromProto reads the wire form. Like Hadoop, it passes over resources that the
// cluster doesn't count. An amount in unknown units reads as -1 and one that
// overflows as the largest number, so that any check of an ask refuses it.
func (t Types) FromProto(p *pb.Resource) Vector {
	v := Of(p.GetMemory(), int64(p.GetVirtualCores()))
	for i, custom := range t.custom {
		for _, entry := range p.GetResourceValueMap() {
			if entry.GetKey() != custom.Name {
				continue
			}
			v[firstCustom+i] = entry.GetValue()
			if entry.Units != nil {
				v[firstCustom+i], _ = Convert(entry.GetValue(), entry.GetUnits(), custom.Units)
			}
		}
	}
	return v
}

// Format writes v as Hadoop's messages do: <memory:1024, vCores:1, yarn.io/gpu: 2>.
func (t Types) Format(v Vector) string {
	var text strings.Builder
	fmt.Fprintf(&text, "<memory:%d, vCores:%d", v[Memory], v[VCores])
	for i, custom := range t.custom {
		if amount := v[firstCustom+i]; amount != 0 {
			fmt.Fprintf(&text, ", %s: %d%s", custom.Name, amount, custom.Units)
		}
	}
	return text.String() + ">"
}

// Names lists the types as stock's web services do, each with its unit.
func (t Types) Names() (names []string) {
	for _, kind := range t.All() {
		if kind.Units != "" {
			kind.Name += " (unit=" + kind.Units + ")"
		}
		names = append(names, kind.Name)
	}
	return names
}
