package ids_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

func TestTextForms(t *testing.T) {
	app := ids.App{Cluster: 1700000000000, Number: 7}
	for want, id := range map[string]fmt.Stringer{
		"application_1700000000000_0007":              app,
		"appattempt_1700000000000_0007_000002":        app.Attempt(2),
		"container_1700000000000_0007_02_000003":      app.Attempt(2).Container(0, 3),
		"container_e05_1700000000000_0007_02_1234567": app.Attempt(2).Container(5, 1234567),
		"n1:8041": ids.Node{Host: "n1", Port: 8041},
	} {
		if id.String() != want {
			t.Errorf("got %s, want %s", id, want)
		}
	}
}

func roundTrip[ID interface {
	comparable
	fmt.Stringer
}](t *testing.T, id ID, parse func(string) (ID, error)) {
	t.Helper()
	if got, err := parse(id.String()); got != id || err != nil {
		t.Fatalf("%s came back as %s, %v", id, got, err)
	}
}

func TestRandomIDsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func(bits int) int64 { return random.Int64N(1<<bits) >> random.IntN(bits+1) }
	for range 2000 {
		attempt := ids.App{Cluster: number(62), Number: int32(number(31))}.Attempt(int32(number(31)))
		container := attempt.Container(number(23), number(40))
		roundTrip(t, attempt.App, ids.ParseApp)
		roundTrip(t, attempt, ids.ParseAttempt)
		roundTrip(t, container, ids.ParseContainer)
		if got := ids.ContainerFromProto(container.Proto()); got != container {
			t.Fatalf("%s came back from the wire as %s", container, got)
		}
	}
}

func TestMalformedIDsAreNamed(t *testing.T) {
	for _, text := range []string{"", "container_1_1_1", "container_1_1_1_1_1", "container_1_-1_1_1", "container_1_2147483648_1_1", "container_e_1_1_1_1", "application_1_1", "container_1_1_1_1/.."} {
		if _, err := ids.ParseContainer(text); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", text)) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"application_1_1", "appattempt_1_1_1", "container_e1_1_1_1_1", "[::1]:80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := ids.ParseApp(text); err == nil {
			roundTrip(t, id, ids.ParseApp)
		}
		if id, err := ids.ParseAttempt(text); err == nil {
			roundTrip(t, id, ids.ParseAttempt)
		}
		if id, err := ids.ParseContainer(text); err == nil {
			roundTrip(t, id, ids.ParseContainer)
		}
		if id, err := ids.ParseNode(text); err == nil {
			roundTrip(t, id, ids.ParseNode)
		}
	})
}
