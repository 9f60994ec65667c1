package queues

import (
	"cmp"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

var (
	preemptionTimeout = regexp.MustCompile(`(PreemptionTimeout>)\s*\d+`)
	allowedUser       = regexp.MustCompile(`<aclSubmitApps>([a-z]\w*)`)
	mappedUser        = regexp.MustCompile(`\bu:([a-z]\w*):`)
)

// TestQueueFiles plays histories on each queue file below $BOBBIN_QUEUE_FILES, or else testdata/sites.
// It reads no other file there, since those may name a site's hosts.
func TestQueueFiles(t *testing.T) {
	files := os.DirFS(cmp.Or(os.Getenv("BOBBIN_QUEUE_FILES"), "testdata/sites"))
	stock, total := newStock(t), newScore(t)
	harness.Check(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".xml" {
			return err
		}
		data, err := fs.ReadFile(files, path)
		text := string(data)
		var plain, preempting setup
		switch {
		case entry.Name() == capacityFile:
			plain = setup{nil, map[string]string{capacityFile: text}}
			preempting = setup{capacityPreemption, plain.files}
		case strings.Contains(text, "<allocations"):
			plain = setup{fairScheduler, map[string]string{fairFile: text}}
			preempting = setup{fairScheduler.With(fairPreemption), map[string]string{fairFile: preemptionTimeout.ReplaceAllString(text, "${1}0")}}
		default:
			return err
		}
		t.Run(path, func(t *testing.T) { total.run(t, stock, trial{plain, false, siteHistory(text)}) })
		t.Run(path+"-preempting", func(t *testing.T) { total.run(t, stock, trial{preempting, true, siteHistory(text)}) })
		return err
	}))
	if total.trials == 0 {
		t.Error("there is no queue file that stock loads")
	}
}

// siteHistory keeps to a few of the file's leaves, so that users meet, and tries to create queues too.
func siteHistory(file string) func(*recorder) {
	return func(r *recorder) {
		random, size := rand.New(rand.NewPCG(0, 0)), resource.Of(1024, 1)
		w := workload{random: random, users: []string{"ann", "bob", "cy"}, sizes: []resource.Vector{size}, unit: size, nodes: 3}
		for _, match := range mappedUser.FindAllStringSubmatch(file, 2) {
			w.users = append(w.users, match[1])
		}
		for _, match := range allowedUser.FindAllStringSubmatch(file, 2) {
			w.users = append(w.users, match[1], match[1], match[1])
		}
		var leaves []string
		for _, i := range random.Perm(len(r.Queues)) {
			if path := r.Queues[i]; !slices.ContainsFunc(r.Queues, func(other string) bool { return strings.HasPrefix(other, path+".") }) {
				leaves = append(leaves, path)
			}
		}
		leaves = leaves[:min(len(leaves), 6)]
		w.queues = slices.Concat(leaves, leaves, leaves, []string{"default", oneOf(random, leaves...) + ".new", oneOf(random, r.Queues...) + ".new"})
		w.play(r)
	}
}
