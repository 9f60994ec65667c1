package queueconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
)

// loadIncluding loads an allocation file beside others, given as names and contents in turn.
func loadIncluding(t *testing.T, inside string, others ...string) (tree *Tree, dir string, err error) {
	dir = t.TempDir()
	others = append(others, "fair.xml", `<allocations xmlns:xi="http://www.w3.org/2001/XInclude">`+inside+"</allocations>")
	for i := 0; i < len(others); i += 2 {
		writeFile(t, filepath.Join(dir, others[i]), others[i+1])
	}
	tree, err = loadValues(map[string]string{conf.SchedulerClass.Name(): Fair, conf.FairAllocationFile.Name(): "file://" + dir + "/fair.xml"})
	return tree, dir, err
}

func writeFile(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnAllocationFileIncludesOthers(t *testing.T) {
	tree, dir, err := loadIncluding(t,
		`<xi:include href="teams/all.xml"/><xi:include href="later.xml"><xi:fallback><queue name="spare"/></xi:fallback></xi:include>`,
		"teams/all.xml", `<allocations><userMaxAppsDefault>7</userMaxAppsDefault><xi:include href="etl.xml"/></allocations>`,
		"teams/etl.xml", "\ufeff"+`<queue name="etl"><weight>3</weight><aclSubmitApps><xi:include href="etl.txt" parse="text"/></aclSubmitApps></queue>`,
		"teams/etl.txt", "\ufeffann,bob\r\n")
	if err != nil {
		t.Fatal(err)
	}
	etl := queueAt(t, tree, "root.etl")
	if !etl.SubmitACL.Allows(auth.User{Name: "ann"}) || !etl.SubmitACL.Allows(auth.User{Name: "bob"}) || etl.SubmitACL.Allows(auth.User{Name: "cy"}) {
		t.Errorf("the ACL is %v", etl.SubmitACL)
	}
	if etl.Weight != 3 || tree.UserMaxRunning("ann") != 7 || !queueAt(t, tree, "root.spare").Leaf || len(tree.Notices) > 0 {
		t.Errorf("the tree is %+v", tree)
	}

	last := tree.Sources.Version
	for _, changed := range []string{"", "teams/etl.txt", "later.xml"} {
		if changed != "" {
			writeFile(t, filepath.Join(dir, changed), "changed")
		}
		version, err := tree.Sources.Look(t.Context(), nil)
		if err != nil || (version != last) != (changed != "") {
			t.Errorf("after a change of %q, the version %q follows %q: %v", changed, version, last, err)
		}
		last = version
	}
}

func TestBadIncludesNameTheFile(t *testing.T) {
	for inside, want := range map[string]string{
		`<xi:include href="fair.xml"/>`:                               "does a file include itself",
		`<xi:include href="torn.xml"/>`:                               "torn.xml: line 1: malformed XML",
		`<xi:include href="wide.xml"/>`:                               "more than 1000 includes",
		`<xi:include href="one.xml" xpointer="a"/>`:                   "xpointer",
		`<xi:include/>`:                                               "needs an href",
		`<xi:include href="http://localhost/a.xml"/>`:                 "cannot include the http: URL",
		`<a>ann,<xi:include href="torn.xml" parse="text"/></a>`:       "all the text of <a>",
		`<xi:include href="torn.xml"><xi:fallback/></xi:include><a/>`: "malformed XML",
	} {
		_, _, err := loadIncluding(t, inside, "torn.xml", "<queue", "one.xml", "<a/>", "wide.xml", "<a>"+strings.Repeat(`<include href="one.xml"/>`, 1000)+"</a>")
		wantError(t, inside, err, want)
	}

	var local element
	if err := conf.DecodeXML([]byte(`<include href="file:///etc/hadoop/conf/a.xml"/>`), &local); err != nil {
		t.Fatal(err)
	}
	_, err := new(assembler).target(&local, hadoopfs.ParseLocation("hdfs:///fair.xml"), 0)
	wantError(t, "a local file in one on HDFS", err, "only those of its own file system")
}
