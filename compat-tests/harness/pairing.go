package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Kind says whose daemon runs.
type Kind string

// The two kinds.
const (
	Stock  Kind = "stock"
	Bobbin Kind = "bobbin"
)

// Pairing says which kinds of daemon make up a cluster.
type Pairing struct {
	Name string
	RM   Kind
	NMs  [2]Kind // taken in turn
}

// The pairings that $BOBBIN_PAIRINGS can name.
var (
	AllBobbin = Pairing{"bobbin", Bobbin, [2]Kind{Bobbin, Bobbin}}
	AllStock  = Pairing{"stock", Stock, [2]Kind{Stock, Stock}}
	StockRM   = Pairing{"stock-rm", Stock, [2]Kind{Bobbin, Bobbin}}
	StockNM   = Pairing{"stock-nm", Bobbin, [2]Kind{Stock, Stock}}
	MixedNM   = Pairing{"mixed-nm", Bobbin, [2]Kind{Bobbin, Stock}}
)

// Current is the pairing that the tests are now running on.
func Current() Pairing { return run.pairing }

// ParsePairings reads a comma-separated list of names, or "all". Empty means "bobbin".
func ParsePairings(list string) ([]Pairing, error) {
	all := []Pairing{AllBobbin, AllStock, StockRM, StockNM, MixedNM}
	if list == "all" {
		return all, nil
	}
	var chosen []Pairing
	for name := range strings.SplitSeq(cmp.Or(list, AllBobbin.Name), ",") {
		i := slices.IndexFunc(all, func(p Pairing) bool { return p.Name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown pairing %q: use bobbin, stock, stock-rm, stock-nm, mixed-nm or all", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
