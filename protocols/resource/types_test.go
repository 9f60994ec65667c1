package resource_test

import (
	"math"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

var scratch = resource.Type{Name: "scratch", Units: "Mi"}

func TestCustomResourcesCrossTheWire(t *testing.T) {
	types, err := resource.NewTypes(resource.Type{Name: "yarn.io/gpu"}, scratch)
	if err != nil {
		t.Fatal(err)
	}
	v := resource.Vector{1024, 2, 0, 512}
	if got := types.FromProto(types.Proto(v)); got != v {
		t.Errorf("got %v", got)
	}
	if got := types.Format(v); got != "<memory:1024, vCores:2, scratch: 512Mi>" {
		t.Errorf("got %s", got)
	}
	for units, want := range map[string]int64{"Gi": 2 << 40, "k": 2048000, "Pi": 1 << 61, "GB": -1} {
		got := types.FromProto(&pb.Resource{ResourceValueMap: []*pb.ResourceInformation{
			{Key: new("unknown"), Value: new(int64(1))},
			{Key: new("scratch"), Value: new(int64(1 << 31)), Units: &units},
		}})
		if got != (resource.Vector{3: want}) {
			t.Errorf("in %s: got %v, want %d", units, got, want)
		}
	}
}

func TestBadTypesAreNamed(t *testing.T) {
	for cause, custom := range map[string][]resource.Type{
		`"9lives" is not a valid`:      {{Name: "9lives"}},
		`"vcores" is already defined`:  {{Name: "vcores"}},
		`"scratch" is already defined`: {scratch, scratch},
		`unknown unit "GB"`:            {{Name: "disk", Units: "GB"}},
		"over the limit of 6":          make([]resource.Type, 7),
	} {
		if _, err := resource.NewTypes(custom...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestAmounts(t *testing.T) {
	for want, text := range map[int64]string{4: "4", 8192: " 8 Gi\n", 953: "1G"} {
		if got, err := scratch.ParseAmount(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	if got, err := resource.Convert(math.MaxInt64, "Gi", "Mi"); got != math.MaxInt64 || err == nil {
		t.Errorf("an overflow gave %d, %v", got, err)
	}
}

func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"8Gi", "-1", "9223372036854775807Pi"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if amount, err := scratch.ParseAmount(text); err == nil && amount < 0 {
			t.Errorf("%q gave %d", text, amount)
		}
	})
}
