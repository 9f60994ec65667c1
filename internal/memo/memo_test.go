package memo

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneLoadServesAllUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads atomic.Int32
		cache := New(func(string) (int32, time.Duration) {
			time.Sleep(time.Second)
			return loads.Add(1), time.Minute
		})
		want := func(n int32) {
			if got, err := cache.Get(t.Context(), "k"); got != n || err != nil {
				t.Errorf("Get = %d, %v; want load number %d", got, err, n)
			}
		}
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() { want(1) })
		}
		wg.Wait()
		time.Sleep(59 * time.Second)
		want(1)
		time.Sleep(time.Second)
		want(2)
	})
}

func TestSlowLoadHoldsUpOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := New(func(key string) (string, time.Duration) {
			if key == "slow" {
				time.Sleep(time.Hour)
			}
			return key, Forever
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := cache.Get(ctx, "slow"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("impatient Get: %v", err)
		}
		start := time.Now()
		if got, _ := cache.Get(t.Context(), "quick"); got != "quick" || time.Since(start) > 0 {
			t.Errorf("got %q after %v", got, time.Since(start))
		}
		if got, _ := cache.Get(t.Context(), "slow"); got != "slow" {
			t.Errorf("patient Get = %q", got)
		}
	})
}

func TestSizeIsBounded(t *testing.T) {
	cache := New(func(string) (bool, time.Duration) { return true, Forever })
	for i := range maxEntries + 10 {
		cache.entry(strconv.Itoa(i))
	}
	if n := len(cache.entries); n > maxEntries {
		t.Errorf("the cache holds %d entries", n)
	}
}
