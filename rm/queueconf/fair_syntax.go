package queueconf

import (
	"encoding/xml"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// An element is any element of an allocation file.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

func (e *element) tag() string   { return e.XMLName.Local }
func (e *element) text() string  { return strings.TrimSpace(e.Text) }
func (e *element) isQueue() bool { return e.tag() == "queue" || e.tag() == "pool" }

func (e *element) attr(name string) string {
	for _, attr := range e.Attrs {
		if attr.Name.Local == name {
			return strings.TrimSpace(attr.Value)
		}
	}
	return ""
}

// queues lists the names of the queues inside. One that is declared twice has the settings of both.
func (e *element) queues() (names []string, byName map[string]*element) {
	byName = map[string]*element{}
	for _, child := range e.Children {
		if !child.isQueue() {
			continue
		}
		name := child.attr("name")
		if byName[name] == nil {
			names, byName[name] = append(names, name), &element{}
		}
		byName[name].Attrs = append(byName[name].Attrs, child.Attrs...)
		byName[name].Children = append(byName[name].Children, child.Children...)
	}
	return names, byName
}

func (e *element) count() (int, error) {
	n, err := conf.ParseInt(e.text())
	return min(n, math.MaxInt32), err
}

func (e *element) share() (float32, error) {
	share, err := conf.ParseFloat(strings.TrimSuffix(e.text(), "f"))
	if err == nil && share != -1 && !(share >= 0) {
		err = fmt.Errorf("%v is neither a fraction nor -1", share)
	}
	return float32(min(share, 1)), err
}

var fairOrders = map[string]Order{
	"fair": ByMemory, "fairsharepolicy": ByMemory,
	"fifo": ByArrival, "fifopolicy": ByArrival,
	"drf": ByDominantShare, "dominantresourcefairnesspolicy": ByDominantShare,
}

func (e *element) order() (Order, error) {
	order, known := fairOrders[strings.ToLower(className(e.text()))]
	if !known {
		return order, fmt.Errorf("%q is not fair, fifo or drf", e.text())
	}
	return order, nil
}

var (
	fairAmount     = regexp.MustCompile(`(-?[\d.]+)\s*(mb|vcores|%\s*memory|%\s*cpu)`)
	fairPercentage = regexp.MustCompile(`^([\d.]+)\s*%$`)
)

// parseFairResources reads "memory-mb=1024, vcores=50%", "1024 mb, 2 vcores",
// "50% memory, 25% cpu" or "50%". Percentages are of the cluster.
func parseFairResources(text string, types resource.Types) (q Quota, err error) {
	if strings.Contains(text, "=") {
		return parseAmounts(text, types)
	}
	if all := fairPercentage.FindStringSubmatch(text); all != nil {
		percent, err := parseNumber(all[1], math.MaxInt32)
		return uniform(Percent, percent), err
	}
	for _, match := range fairAmount.FindAllStringSubmatch(strings.ToLower(text), -1) {
		amount, i := Amount{Kind: Absolute}, resource.VCores
		if strings.HasPrefix(match[2], "%") {
			amount.Kind = Percent
		}
		if match[2] == "mb" || strings.HasSuffix(match[2], "memory") {
			i = resource.Memory
		}
		if amount.Value, err = parseNumber(match[1], math.MaxInt32); err != nil {
			return q, err
		}
		q[i] = amount
	}
	if q[resource.Memory].Kind == Unset || q[resource.VCores].Kind == Unset {
		return q, fmt.Errorf(`%q does not give both memory and cores, as "1024 mb, 2 vcores" and "50%%" do`, text)
	}
	return q, nil
}
