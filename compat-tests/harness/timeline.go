package harness

import (
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

const (
	timelineKey   = "yarn.timeline-service."
	timelineClass = "org.apache.hadoop.yarn.server.applicationhistoryservice.ApplicationHistoryServer"
)

// TimelineSettings have an RM publish to a timeline server of version 1, and stock's clients read from it.
func TimelineSettings(t T) Settings {
	t.Helper()
	return freeAddresses(t, timelineKey+"address", timelineKey+"webapp.address", timelineKey+"webapp.https.address").With(Settings{
		timelineKey + "enabled": "true", timelineKey + "hostname": "localhost", timelineKey + "generic-application-history.enabled": "true",
		"yarn.system-metrics-publisher.enabled": "true",
	})
}

// StartTimelineServer starts stock's for t alone. The settings must hold [TimelineSettings].
func StartTimelineServer(t T, h *stock.Hadoop, s Settings, classpath ...string) *Daemon {
	t.Helper()
	dir, web := TempDir(t, "timeline"), timelineKey+"webapp.address"
	if s["yarn.http.policy"] == "HTTPS_ONLY" {
		web = timelineKey + "webapp.https.address"
	}
	d := &Daemon{
		Kind: Stock, Dir: dir, Settings: s.With(Settings{"hadoop.tmp.dir": filepath.Join(dir, "tmp")}), ports: []string{timelineKey + "address", web},
		command: func(_ T, d *Daemon) Cmd {
			return Cmd{Args: h.Java("-Xmx1g", timelineClass), Env: h.Env(d.ConfDir(), classpath...)}
		},
	}
	d.Start(t)
	return d
}
