package ids

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns the form application_1700000000000_0001.
func (a App) String() string { return fmt.Sprintf("application_%d_%04d", a.Cluster, a.Number) }

// String returns the form appattempt_1700000000000_0001_000001.
func (a Attempt) String() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", a.App.Cluster, a.App.Number, a.Number)
}

// String returns the form container_1700000000000_0001_01_000001, with e01_
// before the timestamp from epoch 1 on.
func (c Container) String() string {
	epoch := ""
	if c.Epoch() > 0 {
		epoch = fmt.Sprintf("e%02d_", c.Epoch())
	}
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, c.App().Cluster, c.App().Number, c.Attempt.Number, c.Counter())
}

// ParseApp reads what [App.String] writes. The padding is optional.
func ParseApp(text string) (App, error) {
	n, ok := numbers(text, "application_", 63, 31)
	if !ok {
		return App{}, malformed(text, "an application", App{exampleCluster, 1})
	}
	return App{n[0], int32(n[1])}, nil
}

// ParseAttempt reads what [Attempt.String] writes. The padding is optional.
func ParseAttempt(text string) (Attempt, error) {
	n, ok := numbers(text, "appattempt_", 63, 31, 31)
	if !ok {
		return Attempt{}, malformed(text, "an attempt", App{exampleCluster, 1}.Attempt(1))
	}
	return App{n[0], int32(n[1])}.Attempt(int32(n[2])), nil
}

// ParseContainer reads what [Container.String] writes. The padding is optional.
func ParseContainer(text string) (Container, error) {
	withEpoch := text
	if !strings.HasPrefix(text, "container_e") {
		withEpoch = strings.Replace(text, "_", "_e0_", 1)
	}
	n, ok := numbers(withEpoch, "container_e", 63-counterBits, 63, 31, 31, counterBits)
	if !ok {
		return Container{}, malformed(text, "a container", App{exampleCluster, 1}.Attempt(1).Container(0, 1))
	}
	return App{n[1], int32(n[2])}.Attempt(int32(n[3])).Container(n[0], n[4]), nil
}

// ParseNode reads host:port.
func ParseNode(text string) (Node, error) {
	if colon := strings.LastIndexByte(text, ':'); colon > 0 {
		if port, err := strconv.ParseUint(text[colon+1:], 10, 16); err == nil {
			return Node{text[:colon], int32(port)}, nil
		}
	}
	return Node{}, malformed(text, "a node", Node{"host", 8041})
}

const exampleCluster = 1700000000000

func malformed(text, what string, example fmt.Stringer) error {
	return fmt.Errorf("%q is not %s id such as %s", text, what, example)
}

// numbers reads the underscore-separated numbers after a prefix, each within its count of bits.
func numbers(text, prefix string, bits ...int) ([]int64, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	fields := strings.SplitN(rest, "_", len(bits))
	if !ok || len(fields) != len(bits) {
		return nil, false
	}
	values := make([]int64, len(bits))
	for i, field := range fields {
		value, err := strconv.ParseUint(field, 10, bits[i])
		if err != nil {
			return nil, false
		}
		values[i] = int64(value)
	}
	return values, true
}
