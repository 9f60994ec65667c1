package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// A Level is how much a finding matters. The gravest comes first.
type Level uint8

// The levels.
const (
	Blocker  Level = iota // a daemon would not start
	Warning               // it hurts on any YARN
	Ignored               // Hadoop acts on it, and Bobbin does not
	Unknown               // neither has the key
	Reached               // a live trial that went well
	JVMOnly               // it means nothing without a JVM
	Honoured              // Bobbin acts on it
	Unused                // another program's, a switched-off feature's, or a default spelled out
)

func (l Level) String() string {
	return [...]string{"blocker", "warning", "ignored", "unknown", "reached", "jvm-only", "honoured", "unused"}[l]
}

// MarshalText gives JSON the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// A Finding is one thing to say. It never holds a secret value.
type Finding struct {
	Level   Level  `json:"level"`
	Key     string `json:"key,omitempty"`
	File    string `json:"file,omitempty"` // empty where no file sets the key
	Line    int    `json:"line,omitempty"`
	Problem string `json:"problem,omitempty"`
	Remedy  string `json:"remedy,omitempty"`

	speaksForKey bool // it says what becomes of the setting, which only the gravest such finding need do
}

func about(s conf.Setting, level Level, problem, remedy string) Finding {
	return Finding{Level: level, Key: s.Key, File: s.Source.File, Line: s.Source.Line, Problem: problem, Remedy: remedy}
}

func (c *checker) add(f Finding) { c.Findings = append(c.Findings, f) }

// appraise says what becomes of a setting.
func (c *checker) appraise(s conf.Setting, level Level, problem, remedy string) {
	f := about(s, level, problem, remedy)
	f.speaksForKey = true
	c.add(f)
}

// warn is about a key that the files may or may not set.
func (c *checker) warn(cfg *conf.Config, key, problem, remedy string, args ...any) {
	s, _ := cfg.Lookup(key)
	c.add(about(s, Warning, problem, fmt.Sprintf(remedy, args...)))
}

// block records each of the errors that would stop a daemon.
func (c *checker) block(err error, remedy string) {
	for _, err := range leaves(err) {
		f := failure(conf.Setting{}, err, remedy)
		f.speaksForKey = true
		c.add(f)
	}
}

// failure is about the given setting, unless the error names its own.
func failure(s conf.Setting, err error, remedy string) Finding {
	if placed, ok := errors.AsType[*conf.Error](err); ok {
		s, err = conf.Setting{Key: placed.Key, Source: placed.Source}, placed.Err
	}
	return about(s, Blocker, strings.ReplaceAll(err.Error(), "\n", "; "), remedy)
}

// leaves takes joined errors apart.
func leaves(err error) (all []error) {
	joined, ok := err.(interface{ Unwrap() []error }) // only a join at the top is to be split
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	for _, err := range joined.Unwrap() {
		all = append(all, leaves(err)...)
	}
	return all
}
