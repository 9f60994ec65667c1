// Package audit words who did what, as stock's audit and application-summary
// logs do, for the programs that parse those.
package audit

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"unicode"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/daemonlog"
)

// A Daemon is the class under which stock logs a daemon's entries.
type Daemon string

// The daemons.
const (
	RM Daemon = "org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger"
	NM Daemon = "org.apache.hadoop.yarn.server.nodemanager.NMAuditLogger"
)

// An Entry is one operation and its outcome.
type Entry struct {
	Daemon            Daemon
	User              string
	From              netip.Addr // may be zero
	Operation, Target string
	Failure           error
	Details           []any // keys such as APPID, and values, in turn
}

// By returns the entry with the caller of an RPC call or a web request.
func (e Entry) By(ctx context.Context) Entry {
	caller := hadooprpc.CallerFrom(ctx)
	e.User, e.From = caller.User, caller.Addr.Addr().Unmap()
	return e
}

// Log writes the entry.
func (e Entry) Log(log *slog.Logger) { log.Info("audit", daemonlog.LineKey, e) }

// Logger makes the entry a [daemonlog.StockLine].
func (e Entry) Logger() (level, class string) {
	if e.Failure != nil {
		return "WARN", string(e.Daemon)
	}
	return "INFO", string(e.Daemon)
}

func (e Entry) String() string {
	var line []string
	add := func(key, value any) { line = append(line, fmt.Sprint(key, "=", oneLine(fmt.Sprint(value)))) }
	if add("USER", e.User); e.From.IsValid() {
		add("IP", e.From)
	}
	add("OPERATION", e.Operation)
	if add("TARGET", e.Target); e.Failure == nil {
		add("RESULT", "SUCCESS")
	} else {
		add("RESULT", "FAILURE")
		if add("DESCRIPTION", e.Failure); e.Daemon == RM {
			add("PERMISSIONS", "UNKNOWN")
		}
	}
	for i := 0; i < len(e.Details); i += 2 {
		add(e.Details[i], e.Details[i+1])
	}
	return strings.Join(line, "\t")
}

// oneLine keeps a user's text from forging a field or a line.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// A Summary is the account of an ended application: keys and values in turn.
type Summary []any

// Logger makes the summary a [daemonlog.StockLine].
func (Summary) Logger() (level, class string) {
	return "INFO", "org.apache.hadoop.yarn.server.resourcemanager.RMAppManager$ApplicationSummary"
}

var summaryEscapes = strings.NewReplacer(`\`, `\\`, ",", `\,`, "=", `\=`, "\n", `\n`, "\r", `\r`)

func (s Summary) String() string {
	var pairs []string
	for i := 0; i < len(s); i += 2 {
		pairs = append(pairs, fmt.Sprint(s[i], "=", oneLine(summaryEscapes.Replace(fmt.Sprint(s[i+1])))))
	}
	return strings.Join(pairs, ",")
}
