package web

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// compare plays a scenario on stock's daemons and on the current pairing's, and compares the transcripts.
// $BOBBIN_TRANSCRIPTS names a folder that keeps both, and from which stock's is then taken.
func compare(t *testing.T, reference harness.Pairing, settings harness.Settings, scenario func(*session)) {
	play := func(name string, pairing harness.Pairing) (transcript []exchange) {
		dir := os.Getenv("BOBBIN_TRANSCRIPTS")
		file := filepath.Join(dir, t.Name()+"-"+name+".json")
		if kept, err := os.ReadFile(file); dir != "" && name == "stock" && err == nil {
			harness.Check(t, json.Unmarshal(kept, &transcript))
			return transcript
		}
		if !t.Run(name, func(t *testing.T) {
			s := newSession(t, pairing, settings)
			scenario(s)
			transcript = s.transcript
		}) {
			t.FailNow()
		}
		if dir != "" {
			text, err := json.MarshalIndent(transcript, "", " ")
			harness.Check(t, err)
			harness.WriteFile(t, file, string(text))
		}
		return transcript
	}
	stock, ours := play("stock", reference), play("tested", harness.Current())
	if len(stock) != len(ours) {
		t.Fatalf("%d exchanges, and %d with stock", len(ours), len(stock))
	}
	values := 0
	for i := range stock {
		if stock[i].Status == http.StatusInternalServerError && stock[i].Body == "" { // it cannot write a NotFoundException in XML
			continue
		}
		want, got := describe(t, stock[i]), describe(t, ours[i])
		all := maps.Clone(got)
		maps.Copy(all, want)
		var differences []string
		for _, path := range slices.Sorted(maps.Keys(all)) {
			if values++; !agree(stock[i].Request, path, got[path], want[path]) {
				differences = append(differences, fmt.Sprintf("%s is [%.200q], and [%.200q] on stock", path, got[path], want[path]))
			}
		}
		if differences != nil {
			t.Errorf("%s\n%s", stock[i].Request, strings.Join(differences, "\n"))
		}
	}
	t.Logf("compared %d values in %d exchanges", values, len(stock))
}

// describe gives the type and value of everything in a reply, by its path.
func describe(t *testing.T, e exchange) map[string]string {
	leaves := map[string]string{"status": fmt.Sprint("status ", e.Status), "location": "text " + e.Location}
	var body any = e.Body
	var err error
	switch {
	case e.Type == asJSON && strings.HasPrefix(e.Body, "{"):
		err = decode(e.Body, &body)
	case strings.HasSuffix(e.Type, "/xml") && strings.HasPrefix(e.Body, "<"):
		var root element
		err = xml.Unmarshal([]byte(e.Body), &root)
		body = map[string]any{root.XMLName.Local: root.value()}
	}
	if err != nil {
		t.Errorf("%s: %v in %.500s", e.Request, err, e.Body)
	}
	flatten("", body, leaves)
	return leaves
}

func decode(text string, value any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(value)
}

var logDate = regexp.MustCompile(`LogLastModifiedTime:.*`)

type element struct {
	XMLName  xml.Name
	Type     string    `xml:"type,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// value is the element as JSON would have it, but with the order of its children's names.
func (e element) value() any {
	if len(e.Children) == 0 {
		return e.Text
	}
	object, lists := map[string]any{"@type": e.Type}, map[string][]any{}
	var order []string
	for _, child := range e.Children {
		name := child.XMLName.Local
		lists[name], order = append(lists[name], child.value()), append(order, name)
		if object[name] = lists[name][0]; len(lists[name]) > 1 {
			object[name] = lists[name]
		}
	}
	object["@order"] = strings.Join(slices.Compact(order), " ")
	return object
}

func flatten(path string, value any, leaves map[string]string) {
	switch value := value.(type) {
	case map[string]any:
		leaves[path] = "object"
		for name, child := range value {
			flatten(path+"."+name, child, leaves)
		}
	case []any:
		leaves[path] = "list"
		for i, child := range value {
			flatten(fmt.Sprintf("%s[%s]", path, identity(child, i)), child, leaves)
		}
	case json.Number:
		if leaves[path] = "integer " + value.String(); strings.ContainsAny(value.String(), ".E") {
			number, _ := value.Float64()
			leaves[path] = fmt.Sprintf("fraction %.5g", number)
		}
	case string:
		var list []any
		if strings.HasPrefix(value, `[{"`) && decode(value, &list) == nil { // a bean's attribute
			flatten(path, list, leaves)
			return
		}
		leaves[path] = "text " + logDate.ReplaceAllString(value, "")
		if number, err := strconv.ParseFloat(value, 64); err == nil && strings.Contains(value, ".") {
			leaves[path] = fmt.Sprintf("text %.5g", number)
		}
	default:
		leaves[path] = fmt.Sprintf("%T %v", value, value)
	}
}

// identity names a list's item by its own key where it has one, since stock's lists come out of hash tables.
func identity(item any, index int) string {
	object, _ := item.(map[string]any)
	for _, key := range []string{"id", "operation", "queueName", "containerId", "fileName", "key", "name", "partitionName", "username", "state", "accessType"} {
		switch name := object[key].(type) {
		case string:
			return name
		case map[string]any:
			return identity(name, index)
		}
	}
	if text, ok := item.(string); ok {
		return text
	}
	return strconv.Itoa(index)
}
