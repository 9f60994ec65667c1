package conf_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

func shown[T any](parse func(string) (T, error)) func(string) string {
	return func(text string) string {
		value, err := parse(text)
		if err != nil {
			return "error"
		}
		return fmt.Sprint(value)
	}
}

var parsers = map[string]func(string) string{
	"bool":     shown(conf.ParseBool),
	"int":      shown(conf.ParseInt),
	"float":    shown(conf.ParseFloat),
	"size":     shown(conf.ParseSize),
	"duration": shown(func(s string) (time.Duration, error) { return conf.ParseDuration(s, time.Millisecond) }),
	"address":  shown(func(s string) (conf.HostPort, error) { return conf.ParseAddress(s, 80) }),
	"list":     func(s string) string { return strings.Join(conf.SplitList(s), "|") },
}

func TestValuesParse(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"bool":     {"TRUE": "true", "False": "false", "yes": "error"},
		"int":      {"010": "10", "+3": "3", "-0x1F": "-31", "1.0": "error", "1_0": "error", "1,024": "error", "99999999999999999999": "error"},
		"float":    {"0.3f": "0.3", "1e2": "100", "NaN": "error", "Inf": "error", "0,5": "error"},
		"size":     {"12": "12", "2K": "2048", "-1": "-1", "10g": "10737418240", "8e": "error", "1gb": "error", "k": "error"},
		"duration": {"1500": "1.5s", "2M": "2m0s", "7ms": "7ms", "1d": "24h0m0s", "-1": "-1ms", "9223372036854775807": "876000h0m0s", "1.5s": "error"},
		"address":  {"rm": "rm:80", "rm:1": "rm:1", "[::1]": "[::1]:80", "http://rm:2/x": "rm:2", ":1": "error", "rm:65536": "error", "rm:": "error", "${h}:1": "error"},
		"list":     {" a ,\n b\nc d,": "a|b|c d", " ": ""},
	} {
		for text, want := range cases {
			if got := parsers[kind](text); got != want {
				t.Errorf("%s %q = %s, want %s", kind, text, got, want)
			}
		}
	}
}

func FuzzValuesIgnoreSurroundingSpace(f *testing.F) {
	for _, seed := range []string{"-0x10", "1.5f", "10g", "30s", "hdfs://[::1]:80/", "a,b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind, parse := range parsers {
			if plain, padded := parse(text), parse(" "+text+"\r\n"); plain != padded {
				t.Errorf("%s %q = %s, but padded %s", kind, text, plain, padded)
			}
		}
	})
}
