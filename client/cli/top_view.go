package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

type app = *pb.ApplicationReport

// column is one of top's. Its key picks it in the menus.
type column struct {
	key           byte
	title, layout string
	cell          func(app) string
	compare       func(a, b app) int
	hidden        bool
}

func newColumn[T cmp.Ordered](key byte, title, layout string, value func(app) T, show func(T) string) column {
	return column{key: key, title: title, layout: layout,
		cell:    func(a app) string { return show(value(a)) },
		compare: func(a, b app) int { return cmp.Compare(value(a), value(b)) },
	}
}

func topColumns() []column {
	type usage = *pb.ApplicationResourceUsageReport
	count := func(n int64) string { return fmt.Sprint(n) }
	gigabytes := func(mb int64) string { return fmt.Sprint(mb/1024, "G") }
	used := func(key byte, title, layout string, value func(usage) int64, show func(int64) string) column {
		return newColumn(key, title, layout, func(a app) int64 { return value(a.GetAppResourceUsage()) }, show)
	}
	return []column{
		newColumn('a', "APPLICATIONID", "%31s", func(a app) string { return ids.AppFromProto(a.ApplicationId).String() }, printable),
		newColumn('u', "USER", "%-10s", app.GetUser, printable),
		newColumn('t', "TYPE", "%10s", func(a app) string { return strings.ToLower(a.GetApplicationType()) }, printable),
		newColumn('q', "QUEUE", "%10s", app.GetQueue, printable),
		newColumn('l', "PRIOR", "%5s", func(a app) int64 { return int64(a.GetPriority().GetPriority()) }, count),
		used('c', "#CONT", "%7s", func(u usage) int64 { return int64(u.GetNumUsedContainers()) }, count),
		used('r', "#RCONT", "%7s", func(u usage) int64 { return int64(u.GetNumReservedContainers()) }, count),
		used('v', "VCORES", "%7s", func(u usage) int64 { return int64(u.GetUsedResources().GetVirtualCores()) }, count),
		used('o', "RVCORES", "%7s", func(u usage) int64 { return int64(u.GetReservedResources().GetVirtualCores()) }, count),
		used('m', "MEM", "%7s", func(u usage) int64 { return u.GetUsedResources().GetMemory() }, gigabytes),
		used('w', "RMEM", "%7s", func(u usage) int64 { return u.GetReservedResources().GetMemory() }, gigabytes),
		used('s', "VCORESECS", "%10s", usage.GetVcoreSeconds, count),
		used('y', "MEMSECS", "%10s", func(u usage) int64 { return u.GetMemorySeconds() / 1024 }, count),
		newColumn('p', "%PROGR", "%6s", app.GetProgress, func(f float32) string { return fmt.Sprintf("%.2f", f*100) }),
		newColumn('i', "TIME", "%10s", func(a app) int64 { return -a.GetStartTime() }, func(negated int64) string {
			days, hours, minutes := splitDuration(time.Since(time.UnixMilli(-negated)))
			return fmt.Sprintf("%02d:%02d:%02d", days, hours, minutes)
		}),
		newColumn('n', "NAME", "%s", app.GetName, printable),
	}
}

// printable keeps a user's text from steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, s)
}

// topView is what the user has chosen to see.
type topView struct {
	columns    []column
	sortKey    byte
	ascending  bool
	menu       byte // the key that opened the menu now shown, or 0
	cols, rows int  // 0 for the terminal's own
}

func (v *topView) column(key byte) *column {
	if i := slices.IndexFunc(v.columns, func(c column) bool { return c.key == key }); i >= 0 {
		return &v.columns[i]
	}
	return nil
}

// press acts on a key, and reports whether to go on.
func (v *topView) press(key byte) bool {
	column := v.column(key)
	switch {
	case v.menu == 'f' && column != nil:
		column.hidden = !column.hidden
	case v.menu == 's' && column != nil:
		v.sortKey, v.menu = key, 0
	case v.menu != 0:
		v.menu = 0
	case key == 'q':
		return false
	case key == 'R':
		v.ascending = !v.ascending
	case key == 's' || key == 'f' || key == 'h':
		v.menu = key
	}
	return true
}

func (v *topView) sort(apps []app) {
	compare := v.column(v.sortKey).compare
	slices.SortFunc(apps, func(a, b app) int {
		byID := ids.AppFromProto(a.ApplicationId).Compare(ids.AppFromProto(b.ApplicationId))
		if v.ascending {
			return cmp.Or(compare(a, b), byID)
		}
		return cmp.Or(compare(b, a), byID)
	})
}

func (v *topView) lines(s *snapshot) []string {
	switch v.menu {
	case 'h':
		return []string{"s  choose the column to sort by", "R  reverse the order", "f  show or hide columns", "q  quit", "", "Press any key to go back."}
	case 's':
		return v.menuLines("Press a column's key to sort by it.", func(c column) bool { return c.key == v.sortKey })
	case 'f':
		return v.menuLines("Press a column's key to show or hide it, and Enter to go back.", func(c column) bool { return !c.hidden })
	}
	v.sort(s.apps)
	lines := append(s.summary(), v.row(func(c column) string { return c.title }))
	for _, a := range s.apps {
		lines = append(lines, v.row(func(c column) string { return c.cell(a) }))
	}
	return lines
}

func (v *topView) row(cell func(column) string) string {
	var cells []string
	for _, c := range v.columns {
		if !c.hidden {
			cells = append(cells, fmt.Sprintf(c.layout, cell(c)))
		}
	}
	return strings.Join(cells, " ")
}

func (v *topView) menuLines(prompt string, marked func(column) bool) []string {
	lines := []string{prompt, ""}
	for _, c := range v.columns {
		mark := ' '
		if marked(c) {
			mark = '*'
		}
		lines = append(lines, fmt.Sprintf("%c %c  %s", mark, c.key, c.title))
	}
	return lines
}

// crop cuts lines down to a screen. A size of zero or less is no limit.
func crop(lines []string, cols, rows int) []string {
	if rows > 0 {
		lines = lines[:min(rows, len(lines))]
	}
	for i, line := range lines {
		if runes := []rune(line); cols > 0 && len(runes) > cols {
			lines[i] = string(runes[:cols])
		}
	}
	return lines
}
