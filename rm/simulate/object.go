package simulate

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// object reads a JSON object's fields. It and the objects within it keep their first error.
type object struct {
	values map[string]any
	err    *error
}

func newObject(values map[string]any) object { return object{values, new(error)} }

func (o object) fail(format string, args ...any) {
	if *o.err == nil {
		*o.err = fmt.Errorf(format, args...)
	}
}

func (o object) has(key string) bool { return o.values[key] != nil }

func (o object) text(key, fallback string) string {
	switch value := o.values[key].(type) {
	case nil:
		return fallback
	case string:
		return value
	case json.Number:
		return value.String()
	default:
		o.fail("%s is not a text or a number", key)
		return fallback
	}
}

// number reads a whole number from 0 to most, which traces write with or without quotes.
func (o object) number(key string, fallback, most int64) int64 {
	if !o.has(key) {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSpace(o.text(key, "")), 10, 64)
	if err != nil || n < 0 || n > most {
		o.fail("%s is %q, not a whole number from 0 to %d", key, o.text(key, ""), most)
		return fallback
	}
	return n
}

func (o object) millis(key string) time.Duration {
	return time.Duration(o.number(key, 0, maxMillis)) * time.Millisecond
}

func (o object) list(key string) []object {
	items, isList := o.values[key].([]any)
	objects := make([]object, len(items))
	for i, item := range items {
		values, isObject := item.(map[string]any)
		objects[i], isList = object{values, o.err}, isList && isObject
	}
	if o.has(key) && !isList {
		o.fail("%s is not a list of objects", key)
	}
	return objects
}
