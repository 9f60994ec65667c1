package page

import (
	"fmt"
	"html/template"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

var functions = template.FuncMap{
	"bytes":   func(n any) string { return Bytes(number(n)) },
	"mib":     func(n any) string { return MiB(number(n)) },
	"count":   func(n any) string { return Count(int64(number(n))) },
	"plural":  func(n any, noun string) string { return Plural(int(number(n)), noun) },
	"percent": func(part, whole any) string { return fmt.Sprintf("%.0f%%", percent(number(part), number(whole))) },
	"bar":     func(part, whole any, tone string) template.HTML { return bar(number(part), number(whole), tone) },
	"span":    Span,
	"ago":     ago,
	"clock":   func(t time.Time) template.HTML { return timeTag(t, "clock", t.UTC().Format("Jan 2, 15:04:05 UTC")) },
	"hour":    func(t time.Time) template.HTML { return timeTag(t, "hour", t.UTC().Format("15:04:05 UTC")) },
	"lower":   strings.ToLower,
	"text":    Text,
	"words":   Words,
	"tone":    Tone,
	"exit":    Exit,
}

func number(n any) float64 { return reflect.ValueOf(n).Convert(reflect.TypeFor[float64]()).Float() }

func percent(part, whole float64) float64 {
	if !(whole > 0 && part > 0) { // so written that NaN counts as nothing
		return 0
	}
	return 100 * part / whole
}

// Bytes words a size with about three figures.
func Bytes(n float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for ; n >= 1024 && len(units) > 1; units = units[1:] {
		n /= 1024
	}
	decimals := 1
	if n >= 100 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(n, 'f', decimals, 64), ".0") + " " + units[0]
}

// MiB is Bytes for a size in mebibytes.
func MiB(n float64) string {
	if n == 0 {
		return "0"
	}
	return Bytes(n * (1 << 20))
}

// Count groups a number's digits by thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural counts things whose plural takes an s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Span words a duration by its two largest units.
func Span(d time.Duration) string {
	s := int64(max(d, 0) / time.Second)
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, largeUnit)
		}
		return fmt.Sprint(large, largeUnit, " ", small, smallUnit)
	}
	switch {
	case s < 1:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case s < 60:
		return fmt.Sprint(s, "s")
	case s < 3600:
		return pair(s/60, "m", s%60, "s")
	case s < 86400:
		return pair(s/3600, "h", s%3600/60, "m")
	}
	return pair(s/86400, "d", s%86400/3600, "h")
}

func ago(t time.Time) template.HTML {
	largest, _, _ := strings.Cut(Span(max(time.Since(t), time.Second)), " ")
	return timeTag(t, "ago", largest+" ago")
}

// timeTag lets the script put a time in the viewer's zone.
func timeTag(t time.Time, class, text string) template.HTML {
	if t.UnixMilli() <= 0 {
		return "–"
	}
	return template.HTML(`<time class="` + class + `" datetime="` + t.UTC().Format(time.RFC3339) + `">` + text + `</time>`)
}

// bar draws a share. It is SVG since the policy allows no style attribute.
func bar(part, whole float64, tone string) template.HTML {
	return template.HTML(fmt.Sprintf(`<svg class="bar %s" aria-hidden="true"><rect width="%.1f%%" height="100%%"/></svg>`,
		template.HTMLEscapeString(tone), math.Min(percent(part, whole), 100)))
}

// Text makes at most limit bytes of what a user wrote fit for a page.
func Text(limit int, s string) string {
	if len(s) > limit {
		return strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// FirstLine is as much of what a user wrote as a list shows.
func FirstLine(text string) string {
	const longest = 400
	text = strings.TrimSpace(text)
	line, _, _ := strings.Cut(text[:min(len(text), longest+1)], "\n")
	return Text(longest, line)
}

// Words turns a state such as NEW_SAVING into "New saving".
func Words(state string) string {
	if state == "" {
		return ""
	}
	return state[:1] + strings.ToLower(strings.ReplaceAll(state[1:], "_", " "))
}

// Tone returns the class that colours a state.
func Tone(state string) string {
	switch state {
	case "SUCCEEDED", "HEALTHY", "HONOURED":
		return "good"
	case "RUNNING":
		return "busy"
	case "FAILED", "UNHEALTHY", "LOST", "TIME_OUT", "RUNNING_WITH_FAILURE":
		return "bad"
	case "WAITING", "STARTING", "SCHEDULED", "LOCALIZING", "SILENT", "DECOMMISSIONING", "DRAINING", "REBOOTED", "PREEMPTED", "IGNORED", "AT_MAXIMUM":
		return "warn"
	}
	return "quiet"
}
