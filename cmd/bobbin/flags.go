package main

import (
	"errors"
	"log/slog"
	"strings"
)

type levelFlag struct{ level slog.Level }

func (f levelFlag) Level() slog.Level      { return f.level }
func (f *levelFlag) Set(text string) error { return f.level.UnmarshalText([]byte(text)) }
func (f *levelFlag) String() string        { return strings.ToLower(f.level.String()) }
func (f *levelFlag) Type() string          { return "level" }

// A settingsFlag takes one key=value at a time, so a value may hold commas.
type settingsFlag map[string]string

func (f settingsFlag) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("want key=value")
	}
	f[key] = value
	return nil
}

func (f settingsFlag) String() string { return "" }
func (f settingsFlag) Type() string   { return "key=value" }
