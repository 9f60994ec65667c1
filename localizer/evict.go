package localizer

import "time"

// scheduleCleanup sets the timer only when there is something to evict, so an
// idle node never wakes. The caller holds c.mu.
func (c *Cache) scheduleCleanup() {
	if c.cleanup == nil && c.size > c.options.TargetSize && c.unused.Len() > 0 && c.ctx.Err() == nil {
		c.cleanup = time.AfterFunc(c.options.CleanupInterval, c.evict)
	}
}

// evict deletes unused entries, least recently used first, down to the target.
func (c *Cache) evict() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	var victims []*entry
	for size := c.size; size > c.options.TargetSize && c.unused.Len() > 0; {
		e := c.unused.Remove(c.unused.Front()).(*entry)
		c.unlist(e)
		victims = append(victims, e)
		size -= e.size
	}
	c.work.Go(func() {
		for _, e := range victims {
			c.options.Log.Info("evicting a cached resource", "source", e.job.Source, "bytes", e.size)
			c.discard(e)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cleanup = nil
		c.scheduleCleanup()
	})
}

// discard deletes a fetched entry that nobody holds or can find.
func (c *Cache) discard(e *entry) {
	c.removeFromIndex(e)
	if err := c.options.Fetcher.Remove(e.job.As.User, e.job.Dir()); err != nil {
		c.options.Log.Warn("cannot delete a cached resource", "dir", e.job.Dir(), "error", err)
	}
	if e.evictable() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.size -= e.size
	}
}
