package main

import "testing"

func FuzzParseIDs(f *testing.F) {
	f.Add("1000 1000 27")
	f.Add("4294967295 -1")
	f.Fuzz(func(t *testing.T, text string) {
		numbers, _ := parseIDs(text)
		for _, id := range numbers {
			if id < 0 || id >= 1<<32-1 {
				t.Errorf("accepted the id %d", id)
			}
		}
	})
}
