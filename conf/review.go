package conf

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
)

// AcceptUnsupported lists the keys whose refusal the operator waives.
var AcceptUnsupported = List("bobbin.accept-unsupported", "")

// A Finding is a setting that a daemon cannot honour.
type Finding struct {
	Setting
	Reason string
}

// A Review is what a daemon has to say about its configuration before it starts.
type Review struct {
	// Notices are ignored settings. Their values may be secret.
	Notices []Finding
	// Refusals are settings that restrict access or guard data.
	Refusals []Finding
	// Loopback says which key opens the daemon to other hosts, or is "" if it is open.
	Loopback string
}

// Report logs the notices, and returns an error that lists any refusals.
func (r Review) Report(log *slog.Logger) error {
	for _, f := range r.Notices {
		log.Warn("ignoring "+f.Key+": "+f.Reason, "from", f.Source)
	}
	if len(r.Refusals) == 0 {
		if r.Loopback != "" {
			log.Warn(r.Loopback)
		}
		return nil
	}
	var lines strings.Builder
	var keys []string
	for _, f := range r.Refusals {
		fmt.Fprintf(&lines, "\n  %v", f.Errorf("is %q, but %s", trim(f.Value), f.Reason))
		keys = append(keys, f.Key)
	}
	return fmt.Errorf("refusing to start: these settings restrict access or guard data, and cannot be honoured:%s\n"+
		"To run without what they give, set %s to %s", lines.String(), AcceptUnsupported.Name(), strings.Join(keys, ","))
}

// Review finds the settings that stock's daemon would act on and ours will not.
func (c *Config) Review(daemon Role) Review {
	var r Review
	c.review(&r, c.Prefixed(""), daemon)
	if daemon == NodeManager {
		c.reviewServices(&r)
	}
	if c.loopbackOnly(daemon) && !OwnUserOnly.Get(c) {
		r.Loopback = fmt.Sprintf("listening on loopback only; to serve other hosts, set %s to the ResourceManager's host name", rmHostname.Name())
	}
	return r
}

func (c *Config) review(r *Review, settings []Setting, daemon Role) {
	waived := AcceptUnsupported.Get(c)
	for _, s := range settings {
		rule, ok := c.ruleFor(s, daemon)
		switch {
		case !ok:
		case rule.verdict == notice:
			r.Notices = append(r.Notices, Finding{s, rule.reason})
		case slices.ContainsFunc(waived, func(key string) bool { return c.currentName(key) == s.Key }):
			r.Notices = append(r.Notices, Finding{s, rule.reason + "; waived by " + AcceptUnsupported.Name()})
		default:
			r.Refusals = append(r.Refusals, Finding{s, rule.reason})
		}
	}
}

// ruleFor returns the rule under which the daemon must speak of the setting.
func (c *Config) ruleFor(s Setting, daemon Role) (rule, bool) {
	if c.isStockDefault(s) {
		return rule{}, false
	}
	candidates := rules
	if honoured(s.Key, daemon) {
		candidates = valueRules
	}
	for _, r := range candidates {
		if !r.covers(s.Key) || r.feature != "" && c.inUse(r.feature, daemon) || r.when != nil && !r.when(c, s) {
			continue
		}
		return r, r.verdict >= notice && r.daemons&daemon != 0
	}
	return rule{}, false
}

func honoured(key string, daemon Role) bool {
	return slices.ContainsFunc(table, func(d *Declaration) bool { return d.honouredBy&daemon != 0 && match(d.Name, key) })
}

// inUse reports whether a feature's switch is both changed and honoured.
func (c *Config) inUse(feature string, daemon Role) bool {
	s, set := c.settings[feature]
	return set && !c.isStockDefault(s) && honoured(feature, daemon)
}

// isStockDefault reports whether the setting only spells out stock's default,
// as the files that cluster managers write do for hundreds of keys.
func (c *Config) isStockDefault(s Setting) bool {
	stock, _ := c.expand(stockDefaults()[s.Key])
	a, errA := ParseFloat(s.Value)
	b, errB := ParseFloat(stock)
	return errA == nil && errB == nil && a == b || slices.EqualFunc(SplitList(s.Value), SplitList(stock), strings.EqualFold)
}
