package javaio

import (
	"bytes"
	"slices"
	"testing"
)

func TestUTFIsJavasModifiedForm(t *testing.T) {
	const text, want = "a\x00é😀", "\x00\x0ba\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80"
	encoded := AppendUTF(nil, text)
	if back, err := ReadUTF(bytes.NewReader(encoded)); string(encoded) != want || back != text {
		t.Errorf("became %x and came back as %q (%v)", encoded, back, err)
	}
}

func sample() *Object {
	class := &Class{Name: "Sample", Version: 1, Fields: []Field{{"n", "J"}, {"map", "Ljava/util/Map;"}, {"list", "Ljava/util/List;"}}}
	return &Object{Class: class, Fields: map[string]any{"n": int64(-2), "map": Map{"A", Enum{"E", "A"}}, "list": List{"A", nil, "A"}}}
}

func TestObjectComesBack(t *testing.T) {
	value, err := Decode(Encode(sample()))
	if err != nil {
		t.Fatal(err)
	}
	fields := value.(*Object).Fields
	pairs, list := fields["map"].(*Object).Items, fields["list"].(*Object).Items
	if fields["n"] != int64(-2) || !slices.Equal(pairs, []any{"A", Enum{"E", "A"}}) || !slices.Equal(list, []any{"A", nil, "A"}) {
		t.Errorf("got %v, %v and %v", fields["n"], pairs, list)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	var nested List
	for range maxDepth {
		nested = List{nested}
	}
	if _, err := Decode(Encode(nested)); err == nil {
		t.Error("it was accepted")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(sample()))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = Decode(data) })
}
