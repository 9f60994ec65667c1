package hadooprpc

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// longFrame is the size above which a frame counts against a budget. Shorter
// ones are bounded by the number of connections and of calls.
const longFrame = 64 << 10

// budget bounds the memory that a server's long frames take together.
type budget struct {
	bytes *semaphore.Weighted
	size  int
}

func newBudget(size int) budget { return budget{semaphore.NewWeighted(int64(size)), size} }

// share lets a frame that is larger than the whole budget have all of it.
func (b budget) share(size int) int64 { return int64(min(size, b.size)) }

func (b budget) take(ctx context.Context, size int) error {
	if size <= longFrame {
		return nil
	}
	return b.bytes.Acquire(ctx, b.share(size))
}

func (b budget) tryTake(size int) bool { return size <= longFrame || b.bytes.TryAcquire(b.share(size)) }

func (b budget) give(size int) {
	if size > longFrame {
		b.bytes.Release(b.share(size))
	}
}
