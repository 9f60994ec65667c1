package httpd_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

const asJSON, asXML = "application/json", "application/xml"

func render(d httpd.Document, accept string) string {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Accept", accept)
	d.ServeHTTP(w, r)
	return w.Body.String()
}

func read(kind, body string) (*httpd.Element, error) {
	r := httptest.NewRequest(http.MethodPut, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", kind)
	return httpd.ReadBody(r)
}

func TestOneDocumentInEveryForm(t *testing.T) {
	fields := httpd.Fields{
		"n", 1, "f", float32(2), "nan", math.NaN(), "absent", nil, "none", []string{}, "one", []string{"a"},
		"empty", httpd.Fields{"none", []string{}}, "typed", httpd.Fields{httpd.TypeField, "leaf", "on", true},
	}
	const bare = `{"n":1,"f":2.0,"nan":0.0,"one":["a"],"empty":{},"typed":{"type":"leaf","on":true}}`
	const inXML = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?><r><n>1</n><f>2.0</f><nan>0.0</nan><one>a</one><empty></empty>` +
		`<typed xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="leaf"><on>true</on></typed></r>`
	for _, c := range []struct {
		style        httpd.Style
		accept, want string
	}{
		{httpd.Wrapped, "*/*", `{"r":` + bare + `}`},
		{httpd.Bare, "application/xml;q=0.5, application/json", bare},
		{httpd.Mapped, "", `{"n":"1","f":"2.0","nan":"0.0","one":"a","empty":null,"typed":{"type":"leaf","on":"true"}}`},
		{httpd.Mapped, "text/html,application/xml;q=0.9,*/*;q=0.8", inXML},
	} {
		if got := render(httpd.Document{Root: "r", Fields: fields, Style: c.style}, c.accept); got != c.want {
			t.Errorf("for %q:\n got %s\nwant %s", c.accept, got, c.want)
		}
	}
}

func TestAnyTextComesBackFromEitherFormat(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", " ", "\n", "\r", "\t", `"`, `\`, "<", "&", "]]>", "é", "😀", "\u2028"}
	for range 300 {
		texts := make([]string, random.IntN(4))
		for i := range texts {
			for range random.IntN(8) {
				texts[i] += pieces[random.IntN(len(pieces))]
			}
		}
		d := httpd.Document{Root: "r", Style: httpd.Style(1 + random.IntN(2)), Fields: httpd.Fields{"in", httpd.Fields{"text", texts}}}
		for _, kind := range []string{asJSON, asXML} {
			e, err := read(kind, render(d, kind))
			if got := e.Get("in").Texts("text"); err != nil || !slices.Equal(got, texts) {
				t.Fatalf("%q came back from %s as %q, %v", texts, kind, got, err)
			}
		}
	}
}

func TestBytesThatXMLCannotHoldAreReplaced(t *testing.T) {
	e, err := read(asXML, render(httpd.Document{Root: "r", Fields: httpd.Fields{"log", "\x1b[31m\xff"}}, asXML))
	if got := e.Get("log").Text(); err != nil || got != "\ufffd[31m\ufffd" {
		t.Errorf("got %q, %v", got, err)
	}
}

type gone struct{ http.ResponseWriter }

func (gone) Write([]byte) (int, error) { return 0, errors.New("gone") }

func TestAListEndsWhenItsReaderLeaves(t *testing.T) {
	produced := 0
	list := httpd.Lazily(slices.Values(make([]int, 1e6)), func(n int) httpd.Fields { produced++; return httpd.Fields{"n", n} })
	httpd.Document{Root: "r", Fields: httpd.Fields{"item", list}}.SendAs(gone{httptest.NewRecorder()}, false, http.StatusOK)
	if produced > 100_000 {
		t.Errorf("%d items were produced", produced)
	}
}

func TestBodies(t *testing.T) {
	for _, c := range []struct{ kind, body, want string }{
		{asJSON + "; charset=UTF-8", "\ufeff{\"a\": {\"n\": 1, \"n\": [\"2\", null]}}\r\n", "1,2"},
		{"text/xml", "\ufeff<?xml version=\"1.0\"?>\r\n<r><a><n>1</n><n><![CDATA[2]]></n></a></r>", "1,2"},
		{"application/x-www-form-urlencoded", "{}", "Content-Type must be"},
		{asJSON, `{"a": 1} {}`, "after top-level value"},
		{asJSON, `[1]`, "must be an object"},
		{asXML, ``, "the body is not application/xml"},
		{asJSON, `{"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}", "nests more than 32"},
		{asXML, strings.Repeat("<a>", 99), "nests more than 32"},
		{asJSON, strings.Repeat(" ", httpd.MaxBodyBytes+1), "larger than 4 MiB"},
	} {
		e, err := read(c.kind, c.body)
		got := strings.Join(e.Get("a").Texts("n"), ",")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %s, want %s", c.body, got, c.want)
		}
	}
	e, _ := read(asJSON, `{"a": {"n": 4294967296}}`)
	if e.Get("a", "n").Int(32, 0); e.Err() == nil || !strings.Contains(e.Err().Error(), `n: "4294967296" is not a whole number`) {
		t.Errorf("a number that is too large gave %v", e.Err())
	}
}

func FuzzReadBody(f *testing.F) {
	f.Add(`{"a": [{"n": 1.5}, true, null], "a": "x"}`)
	f.Add(`<r><a n="1">x<n/></a></r>`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, kind := range []string{asJSON, asXML} {
			if e, err := read(kind, body); (e == nil) == (err == nil) {
				t.Fatalf("as %s: %v and %v", kind, e, err)
			}
		}
	})
}
