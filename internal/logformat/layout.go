package logformat

import (
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// layout is an arrangement of the folders below ROOT/USER.
type layout string

const (
	bucketed layout = "bucketed" // bucket-logs-tfile/0042/APP
	named    layout = "named"    // logs-tfile/APP
	plain    layout = "plain"    // logs/APP; for IFile, the same as named
)

// layoutFor returns the layout that the installed Hadoop's readers expect.
func layoutFor(cfg *conf.Config) layout {
	if chosen := conf.LogLayout.Get(cfg); chosen != "auto" {
		return layout(chosen)
	}
	switch r, found := cfg.InstalledHadoop(); {
	case !found || r.Since(3, 3):
		return bucketed
	case r.Since(3, 2, 1), r.Since(3, 1, 3) && !r.Since(3, 2):
		return named
	}
	return plain
}

// format is an entry of yarn.log-aggregation.file-formats.
type format struct {
	indexed     bool // IFile, not TFile
	root        hadoopfs.Location
	suffix      string
	plainSuffix string
}

func (f format) appDir(l layout, user string, app ids.App) hadoopfs.Location {
	switch l {
	case bucketed:
		return f.root.Join(user, "bucket-"+f.suffix, fmt.Sprintf("%04d", app.Number%10000), app.String())
	case named:
		return f.root.Join(user, f.suffix, app.String())
	default:
		return f.root.Join(user, f.plainSuffix, app.String())
	}
}

// nodeName is how the names of a node's files begin.
func nodeName(node string) string { return strings.ReplaceAll(node, ":", "_") }
