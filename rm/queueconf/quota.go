package queueconf

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Kind is the way in which an amount is given.
type Kind uint8

// The kinds of amount.
const (
	Unset Kind = iota
	Percent
	Weight
	Absolute
)

// Amount is a queue's part of one resource.
type Amount struct {
	Kind  Kind
	Value float64
}

// Quota is an amount of each resource, at its place in a [resource.Vector].
type Quota [resource.MaxTypes]Amount

func uniform(kind Kind, value float64) (q Quota) {
	for i := range q {
		q[i] = Amount{kind, value}
	}
	return q
}

// Absolutes returns the amounts that are absolute, and zero for the others.
func (q *Quota) Absolutes() (v resource.Vector) {
	for i, amount := range q {
		if amount.Kind == Absolute {
			v[i] = int64(amount.Value)
		}
	}
	return v
}

// parseCapacity reads a percentage (40), a weight (2w), or an amount of each
// resource ([memory=8Gi,vcores=50%,yarn.io/gpu=2w]).
func parseCapacity(text string, types resource.Types) (Quota, error) {
	if list, ok := strings.CutPrefix(text, "["); ok {
		if list, ok = strings.CutSuffix(list, "]"); !ok {
			return Quota{}, fmt.Errorf("%q lacks its closing ]", text)
		}
		return parseAmounts(list, types)
	}
	if number, ok := strings.CutSuffix(text, "w"); ok {
		weight, err := parseNumber(number, maxWeight)
		return uniform(Weight, weight), err
	}
	percent, err := parseNumber(text, 100)
	return uniform(Percent, percent), err
}

const maxWeight = 10000

// parseAmounts reads name=amount pairs. Like stock, it passes over resources
// that the cluster does not count.
func parseAmounts(list string, types resource.Types) (q Quota, err error) {
	for pair := range strings.SplitSeq(list, ",") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return q, fmt.Errorf("%q is not a resource and its amount, such as vcores=4", strings.TrimSpace(pair))
		}
		if name = strings.TrimSpace(name); name == "memory" {
			name = "memory-mb"
		}
		if i, counted := types.Index(name); counted {
			if q[i], err = parseAmount(strings.TrimSpace(value), types.All()[i]); err != nil {
				return q, err
			}
		}
	}
	return q, nil
}

func parseAmount(text string, of resource.Type) (Amount, error) {
	if number, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := parseNumber(number, 100)
		return Amount{Percent, percent}, err
	}
	if number, ok := strings.CutSuffix(text, "w"); ok {
		weight, err := parseNumber(number, maxWeight)
		return Amount{Weight, weight}, err
	}
	if number, err := parseNumber(text, math.MaxInt64); err == nil {
		return Amount{Absolute, math.Floor(min(number, resource.Vast))}, nil
	}
	amount, err := of.ParseAmount(text)
	return Amount{Absolute, float64(min(amount, resource.Vast))}, err
}

func parseNumber(text string, most float64) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(number >= 0 && number <= most) {
		return 0, fmt.Errorf("%q is not a number from 0 to %v", text, most)
	}
	return number, nil
}
