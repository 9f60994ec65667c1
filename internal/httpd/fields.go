package httpd

import (
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Fields is an object of a REST reply: names and values in turn, in stock's
// order. One description gives both the JSON and the XML.
//
// A value is a string, a [fmt.Stringer], a bool, a number, Fields, or a
// list: []string, []Fields or an iter.Seq[Fields], which is sent as it is
// produced. In XML a list repeats its element. A nil value and an empty list
// are left out, as stock leaves them out.
type Fields []any

// EmptyList is a list of nothing that is not left out. It is for JSON alone.
type EmptyList struct{}

// TypeField names an object's class: "type" in JSON, and the attribute xsi:type in XML. It must come first.
const TypeField = "xsi:type"

// Unless returns nil if omit holds, and otherwise the value.
func Unless(omit bool, value any) any {
	if omit {
		return nil
	}
	return value
}

// Each describes every item of a list.
func Each[T any](items []T, describe func(T) Fields) []Fields {
	described := make([]Fields, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

// Lazily describes each item when the reply has come to it.
func Lazily[T any](items iter.Seq[T], describe func(T) Fields) iter.Seq[Fields] {
	return func(yield func(Fields) bool) {
		for item := range items {
			if !yield(describe(item)) {
				return
			}
		}
	}
}

// flushAt bounds what a long reply keeps in memory.
const flushAt = 128 << 10

// encoder holds what has yet to be sent. Once the client has left, lists stop being produced.
type encoder struct {
	to     io.Writer
	buf    []byte
	mapped bool // see [Mapped]
	err    error
}

func (e *encoder) add(text ...string) {
	for _, part := range text {
		e.buf = append(e.buf, part...)
	}
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.to.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

func isList(value any) bool {
	switch value.(type) {
	case []string, []Fields, iter.Seq[Fields]:
		return true
	}
	return false
}

// each calls visit for the items of a list.
func (e *encoder) each(list any, visit func(any)) {
	var objects iter.Seq[Fields]
	switch list := list.(type) {
	case []string:
		for _, item := range list {
			visit(item)
		}
		return
	case []Fields:
		objects = slices.Values(list)
	case iter.Seq[Fields]:
		objects = list
	}
	for item := range objects {
		if visit(item); len(e.buf) >= flushAt {
			e.flush()
		}
		if e.err != nil {
			break
		}
	}
}

func (e *encoder) jsonObject(fields Fields) {
	separator := byte('{')
	for i := 0; i < len(fields); i += 2 {
		name, value := fields[i].(string), fields[i+1]
		if e.mapped {
			value = e.unwrapped(value)
		}
		switch {
		case value == nil:
			continue
		case !isList(value):
			e.jsonName(separator, name)
			e.jsonValue(value)
		case !e.jsonList(separator, name, value):
			continue
		}
		separator = ','
	}
	if separator == '{' {
		e.buf = append(e.buf, '{')
	}
	e.buf = append(e.buf, '}')
}

// jsonName needs no escapes, since names are the program's own.
func (e *encoder) jsonName(separator byte, name string) {
	if name == TypeField {
		name = "type"
	}
	e.buf = append(append(append(e.buf, separator, '"'), name...), '"', ':')
}

// jsonList reports whether the list had anything to write.
func (e *encoder) jsonList(separator byte, name string, list any) (begun bool) {
	e.each(list, func(item any) {
		if begun {
			e.buf = append(e.buf, ',')
		} else {
			e.jsonName(separator, name)
			e.buf, begun = append(e.buf, '['), true
		}
		e.jsonValue(item)
	})
	if begun {
		e.buf = append(e.buf, ']')
	}
	return begun
}

func (e *encoder) jsonValue(value any) {
	switch v := value.(type) {
	case Fields:
		if e.mapped && e.isEmpty(v) {
			e.add("null")
		} else {
			e.jsonObject(v)
		}
	case EmptyList:
		e.add("[]")
	case string:
		e.jsonString(v)
	case fmt.Stringer:
		e.jsonString(v.String())
	default:
		if !e.mapped {
			e.scalar(value)
			return
		}
		e.add(`"`)
		e.scalar(value)
		e.add(`"`)
	}
}

// unwrapped returns the item of a list of one, and nil for a list of none.
func (e *encoder) unwrapped(value any) any {
	if !isList(value) {
		return value
	}
	var first any
	items := 0
	if e.each(value, func(item any) { first, items = item, items+1 }); items > 1 {
		return value
	}
	return first
}

func (e *encoder) isEmpty(fields Fields) bool {
	for i := 1; i < len(fields); i += 2 {
		if e.unwrapped(fields[i]) != nil {
			return false
		}
	}
	return true
}

// jsonString spares plain text, which is nearly all, the cost of the library's call.
func (e *encoder) jsonString(text string) {
	if isPlain(text) {
		e.buf = append(append(append(e.buf, '"'), text...), '"')
		return
	}
	e.buf = append(e.buf, mustMarshal(text)...)
}

var plainBytes = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return plain
}()

func isPlain(text string) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return false
		}
	}
	return true
}

func (e *encoder) xmlElement(name string, value any) {
	if isList(value) {
		e.xmlList(name, value)
	}
	if value == nil || isList(value) {
		return
	}
	e.add("<", name)
	fields, _ := value.(Fields)
	if len(fields) > 0 && fields[0] == TypeField {
		e.add(` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="`, fields[1].(string), `"`)
		fields = fields[2:]
	}
	e.add(">")
	switch v := value.(type) {
	case Fields:
		for i := 0; i < len(fields); i += 2 {
			e.xmlElement(fields[i].(string), fields[i+1])
		}
	case string:
		e.xmlText(v)
	case fmt.Stringer:
		e.xmlText(v.String())
	default:
		e.scalar(value)
	}
	e.add("</", name, ">")
}

func (e *encoder) xmlList(name string, list any) {
	e.each(list, func(item any) { e.xmlElement(name, item) })
}

// xmlText also replaces what XML cannot hold, such as the escapes of a coloured stack trace.
func (e *encoder) xmlText(text string) {
	if isPlain(text) {
		e.add(text)
		return
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a builder can't fail
	e.add(escaped.String())
}

func (e *encoder) scalar(value any) {
	switch v := value.(type) {
	case bool:
		e.buf = strconv.AppendBool(e.buf, v)
	case int:
		e.buf = strconv.AppendInt(e.buf, int64(v), 10)
	case int32:
		e.buf = strconv.AppendInt(e.buf, int64(v), 10)
	case int64:
		e.buf = strconv.AppendInt(e.buf, v, 10)
	case float32:
		e.float(float64(v), 32)
	case float64:
		e.float(v, 64)
	default:
		panic(fmt.Sprintf("a reply cannot hold a %T", value))
	}
}

// float always writes a fraction, as Java does, since parsers take the type from it.
func (e *encoder) float(v float64, bits int) {
	if math.IsNaN(v) || math.IsInf(v, 0) { // JSON has neither
		v = 0
	}
	if whole := int64(v); v == float64(whole) {
		e.buf = append(strconv.AppendInt(e.buf, whole, 10), ".0"...)
		return
	}
	e.buf = strconv.AppendFloat(e.buf, v, 'f', -1, bits)
}
