package conf

import "strings"

// A Standing is what a daemon makes of a setting.
type Standing uint8

// The standings.
const (
	Honoured Standing = iota
	Ignored           // stock's daemon would act on it, so it draws a notice
	Unused            // another program's, a switched-off feature's, or stock's default spelled out
)

// An Appraisal is a setting with its standing.
type Appraisal struct {
	Setting
	Standing Standing
	Reason   string // why it is ignored
	JVMOnly  bool   // it is unused because it tunes a JVM, its threads or its event loops
}

// Appraise lists all that is set, and then the defaults of the other keys that the daemon honours.
func (c *Config) Appraise(daemon Role) (all []Appraisal) {
	for _, s := range c.Prefixed("") {
		a := Appraisal{Setting: s, Standing: Unused}
		if rule, ignored := c.ruleFor(s, daemon); ignored {
			a.Standing, a.Reason = Ignored, rule.reason
		} else if honoured(s.Key, daemon) && readersOf(s.Key)&daemon != 0 {
			a.Standing = Honoured
		} else {
			a.JVMOnly = rule.verdict == jvmOnly
		}
		all = append(all, a)
	}
	for _, d := range Declared() {
		if d.honouredBy&readersOf(d.Name)&daemon != 0 && !strings.Contains(d.Name, "*") && !c.IsSet(d.Name) {
			value, _ := c.expand(d.Default) // what can't be resolved shows as written
			all = append(all, Appraisal{Setting: Setting{Key: d.Name, Value: value, Raw: d.Default, Default: true}})
		}
	}
	return all
}
