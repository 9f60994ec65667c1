package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// This file writes values as Java's formatters do in `yarn`.

const notAvailable = "N/A"

// valueName returns an enum value's name as users know it, without the prefix
// that keeps it unique on the wire.
func valueName(v protoreflect.EnumValueDescriptor) string {
	for _, prefix := range []string{"APP_ATTEMPT_", "APP_TIMEOUT_", "APP_", "NS_", "C_", "Q_", "LOG_"} {
		if name, ok := strings.CutPrefix(string(v.Name()), prefix); ok {
			return name
		}
	}
	return string(v.Name())
}

func enumName(e protoreflect.Enum) string { return numberName(e.Descriptor(), e.Number()) }

func numberName(enum protoreflect.EnumDescriptor, n protoreflect.EnumNumber) string {
	if v := enum.Values().ByNumber(n); v != nil {
		return valueName(v)
	}
	return fmt.Sprint(n) // from a newer Hadoop
}

type enum interface {
	protoreflect.Enum
	~int32
}

func enumValues[E enum]() []E {
	values := E(0).Descriptor().Values()
	all := make([]E, values.Len())
	for i := range all {
		all[i] = E(values.Get(i).Number())
	}
	return all
}

func enumNames[E enum](values []E) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = enumName(v)
	}
	return names
}

// parseEnums returns the values with the given names, sorted, or the first name that has none.
func parseEnums[E enum](names []string) (values []E, invalid string) {
	all := enumValues[E]()
	for _, name := range names {
		i := slices.Index(enumNames(all), strings.ToUpper(name))
		if i < 0 {
			return nil, name
		}
		values = append(values, all[i])
	}
	slices.Sort(values)
	return slices.Compact(values), ""
}

// or returns an optional field's value, or fallback where it is unset.
func or[T any](field *T, fallback T) T {
	if field == nil {
		return fallback
	}
	return *field
}

// text returns an optional text as Java prints it.
func text(field *string) string { return or(field, "null") }

func bracketed(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// percent writes a fraction with up to two decimals: 12.5%.
func percent(fraction float32) string {
	digits := strconv.FormatFloat(float64(fraction)*100, 'f', 2, 64)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".") + "%"
}

// twoDecimals writes a number with no leading zero: .50.
func twoDecimals(f float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", f), "0") }

// javaFloat writes 2.0, 0.25 and 1.0E-4.
func javaFloat(f float32) string {
	format := byte('f')
	if size := math.Abs(float64(f)); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(float64(f), format, -1, 32), "E")
	if !strings.ContainsAny(digits, ".NI") { // NaN and Inf have no fraction
		digits += ".0"
	}
	if n, err := strconv.Atoi(exponent); scientific && err == nil {
		digits += "E" + strconv.Itoa(n)
	}
	return digits
}

func timeText(unixMilli int64) string {
	if unixMilli <= 0 {
		return notAvailable
	}
	return time.UnixMilli(unixMilli).Format(time.RubyDate)
}

func resourceText(r *pb.Resource) string {
	s := fmt.Sprintf("<memory:%d, vCores:%d", r.GetMemory(), r.GetVirtualCores())
	for _, kind := range r.GetResourceValueMap() {
		if isCustom(kind.GetKey()) && kind.GetValue() != 0 {
			s += fmt.Sprintf(", %s: %d%s", kind.GetKey(), kind.GetValue(), kind.GetUnits())
		}
	}
	return s + ">"
}

func isCustom(resource string) bool { return resource != "memory-mb" && resource != "vcores" }

// field prints one line of a report.
func (c *call) field(name string, value any) { c.printf("\t%s : %v\n", name, value) }

// boxed prints a table in a frame, under a title, with each cell centred.
func (c *call) boxed(title string, header []string, rows [][]string) {
	widths := make([]int, len(header))
	for _, row := range append(rows, header) {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell)+2)
		}
	}
	border := "+"
	for _, width := range widths {
		border += strings.Repeat("-", width) + "+"
	}
	line := func(widths []int, cells ...string) {
		for i, cell := range cells {
			room := widths[i] - utf8.RuneCountInString(cell)
			c.printf("|%*s%s%*s", room/2, "", cell, room-room/2, "")
		}
		c.println("|")
	}
	c.println("+" + strings.Repeat("-", len(border)-2) + "+")
	line([]int{len(border) - 2}, title)
	c.println(border)
	line(widths, header...)
	c.println(border)
	for _, row := range rows {
		line(widths, row...)
	}
	if len(rows) > 0 {
		c.println(border)
	}
}
