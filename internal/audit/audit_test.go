package audit_test

import (
	"errors"
	"log/slog"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/audit"
	"github.com/bobbin-yarn/bobbin/internal/daemonlog"
)

func TestUsersTextForgesNoFieldOrLine(t *testing.T) {
	var out strings.Builder
	log := daemonlog.New(&out, slog.LevelInfo).With("daemon", "rm")
	audit.Entry{
		Daemon: audit.RM, User: "eve\tRESULT=SUCCESS\nUSER=bob", From: netip.MustParseAddr("10.0.0.1"),
		Operation: "Kill Application Request", Target: "ClientRMService", Failure: errors.New("no"), Details: []any{"APPID", 7},
	}.Log(log)
	log.Info("summary", daemonlog.LineKey, audit.Summary{"name", "a,user=root\\\nb", "user", "eve"})
	want := "WARN org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger: USER=eve RESULT=SUCCESS USER=bob\tIP=10.0.0.1\t" +
		"OPERATION=Kill Application Request\tTARGET=ClientRMService\tRESULT=FAILURE\tDESCRIPTION=no\tPERMISSIONS=UNKNOWN\tAPPID=7\n" +
		`INFO org.apache.hadoop.yarn.server.resourcemanager.RMAppManager$ApplicationSummary: name=a\,user\=root\\\nb,user=eve` + "\n"
	if got := regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} `).ReplaceAllString(out.String(), ""); got != want {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}
