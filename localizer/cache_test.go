package localizer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// slowFetcher takes a second of fake time before, and after, each real fetch.
type slowFetcher struct {
	Fetcher
	fetches atomic.Int32
}

func (f *slowFetcher) Fetch(ctx context.Context, job Job) (int64, error) {
	f.fetches.Add(1)
	time.Sleep(time.Second)
	defer time.Sleep(time.Second)
	return f.Fetcher.Fetch(ctx, job)
}

func newSlowNode(t *testing.T, targetSize int64) (*node, *slowFetcher) {
	f := &slowFetcher{}
	return newNode(t, func(o *Options) { f.Fetcher, o.Fetcher, o.TargetSize = o.Fetcher, f, targetSize }), f
}

func TestEachKeyIsFetchedOncePerScope(t *testing.T) {
	owners := []Owner{ann, ann, {User: "ann", App: ids.App{Cluster: 1, Number: 2}}, {User: "bob", App: ids.App{Cluster: 1, Number: 3}}}
	for visibility, want := range map[pb.LocalResourceVisibility]int32{public: 1, private: 2, perApp: 3} {
		synctest.Test(t, func(t *testing.T) {
			n, f := newSlowNode(t, 1<<20)
			r := n.put("f", "text", file, visibility)
			var wg sync.WaitGroup
			for _, owner := range owners {
				wg.Go(func() { n.get(owner, r) })
			}
			wg.Wait()
			if got := f.fetches.Load(); got != want {
				t.Errorf("%v: %d fetches, want %d", visibility, got, want)
			}
		})
	}
}

func TestAContainersResourcesComeInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := newSlowNode(t, 1<<20)
		hit := n.put("hit", "12345", file, private)
		n.get(ann, hit)
		must(t, os.Remove(n.sources+"/hit")) // a hit never consults the source
		lease, err := n.Localize(t.Context(), ann, resources{"a": n.put("a", "1", file, private), "b": n.put("b", "12", file, public), "c": hit})
		must(t, err)
		if got, want := lease.Counters(), "3,5,2,1,2000"; got != want {
			t.Errorf("counters %s, want %s", got, want)
		}
	})
}

func TestKillLeavesNoFolder(t *testing.T) {
	for _, after := range []time.Duration{0, 500 * time.Millisecond, 1500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			n, _ := newSlowNode(t, 1<<20)
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			_, err := n.Localize(ctx, ann, resources{"r": n.put("f", "text", file, perApp)})
			if left := n.entriesOnDisk(); !errors.Is(err, context.DeadlineExceeded) || len(left) > 0 {
				t.Errorf("killed after %v: %v, leaving %v", after, err, left)
			}
		})
	}
}

func TestKillSparesAFetchThatOthersAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, f := newSlowNode(t, 1<<20)
		r := n.put("f", "text", file, public)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _ = n.Localize(ctx, ann, resources{"r": r}) }()
		synctest.Wait()
		if path := n.get(ann, r).Paths["r"]; !exists(path) || f.fetches.Load() != 1 {
			t.Errorf("%s after %d fetches", path, f.fetches.Load())
		}
	})
}

func TestEvictionTakesTheLeastRecentlyUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := newSlowNode(t, 25)
		const tenBytes = "0123456789"
		again := n.put("again", tenBytes, file, private)
		paths := map[string]string{"held": n.get(ann, n.put("held", tenBytes, file, public)).Paths["r"]}
		for _, r := range []*pb.LocalResource{again, n.put("old", tenBytes, file, public), n.put("app", tenBytes, file, perApp), again} {
			lease := n.get(ann, r)
			paths[strings.TrimPrefix(r.GetResource().GetFile(), n.sources+"/")] = lease.Paths["r"]
			lease.Release()
		}
		time.Sleep(time.Hour)
		for name, path := range paths {
			if exists(path) == (name == "old") {
				t.Errorf("%s: on disk is %v", name, exists(path))
			}
		}
	})
}

func TestLostEntryIsFetchedAgain(t *testing.T) {
	n := newNode(t, nil)
	r := n.put("f", "text", file, private)
	must(t, os.Remove(n.get(ann, r).Paths["r"]))
	if path := n.get(ann, r).Paths["r"]; !exists(path) {
		t.Errorf("%s is missing", path)
	}
	n.local = t.TempDir() // the first disk has failed
	if path := n.get(ann, r).Paths["r"]; !strings.HasPrefix(path, n.local) {
		t.Errorf("%s is on the failed disk", path)
	}
}

func TestRandomHistoriesKeepTheBooks(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			n, _ := newSlowNode(t, 0)
			n.options.CleanupInterval = time.Second
			random := rand.New(rand.NewPCG(seed, 0))
			var all []*pb.LocalResource
			for i := range 4 {
				all = append(all, n.put(fmt.Sprint(i), "text", file, public+pb.LocalResourceVisibility(i%2)))
			}
			halves := func(limit int) time.Duration { return time.Duration(random.IntN(limit)) * time.Second / 2 }
			var wg sync.WaitGroup
			for range 30 {
				wanted := resources{"a": all[random.IntN(4)], "b": all[random.IntN(4)]}
				start, patience, life := halves(80), halves(8), halves(8)
				wg.Go(func() {
					time.Sleep(start)
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					lease, err := n.Localize(ctx, ann, wanted)
					time.Sleep(life)
					if err == nil && (!exists(lease.Paths["a"]) || !exists(lease.Paths["b"])) {
						t.Errorf("seed %d: a held resource was deleted", seed)
					}
					lease.Release()
				})
			}
			wg.Wait()
			time.Sleep(time.Minute)
			n.Close()
			if left := n.entriesOnDisk(); len(left) > 0 || n.size != 0 || len(n.scopes) > 0 {
				t.Errorf("seed %d: %d bytes, %d scopes and %v remain", seed, n.size, len(n.scopes), left)
			}
		})
	}
}
