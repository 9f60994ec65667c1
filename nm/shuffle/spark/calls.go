package spark

import (
	"errors"
	"fmt"
)

// call carries out a request. Each begins with its application's id.
func (c *connection) call(d *decoder) (message, error) {
	var handle func(appID string, d *decoder) (message, error)
	switch kind := d.byte(); kind {
	case registerExecutor:
		handle = c.registerExecutor
	case fetchShuffleBlocks:
		handle = c.ofExecutor(c.fetchShuffleBlocks)
	case openBlocks:
		handle = c.ofExecutor(c.openBlocks)
	case removeBlocks:
		handle = c.ofExecutor(c.removeBlocks)
	case diagnoseCorruption:
		handle = c.ofExecutor(answerDiagnosis)
	case getLocalDirs:
		handle = c.listLocalDirs
	case finalizeMerge:
		handle = reportNothingMerged
	case fetchMergedChunks:
		return nil, errNoMerging
	case saslMessage, keyExchange, retiredChallenge:
		return nil, errors.New("no login is expected: spark.authenticate is off on this node, or the connection has logged in")
	default:
		return nil, fmt.Errorf("Unknown message type: %d", kind)
	}
	appID := d.text()
	if err := c.authorize(appID); err != nil {
		return nil, err
	}
	return handle(appID, d)
}

// ofExecutor adapts a request that goes on with an executor's id.
func (c *connection) ofExecutor(handle func(*executor, *decoder) (message, error)) func(string, *decoder) (message, error) {
	return func(appID string, d *decoder) (message, error) {
		name := d.text()
		if d.err != nil {
			return nil, d.err
		}
		e, err := c.executor(appID, name)
		if err != nil {
			return nil, err
		}
		return handle(e, d)
	}
}

func (c *connection) registerExecutor(appID string, d *decoder) (message, error) {
	name, r := d.text(), registration{d.texts(), d.int32()}
	if d.text(); d.err != nil { // That is the shuffle manager, which does not change how files are laid out.
		return nil, d.err
	}
	return nil, c.register(appID, name, r)
}

// fetchShuffleBlocks is how Spark 3 and later ask: maps, and for each its partitions or one range of them.
func (c *connection) fetchShuffleBlocks(e *executor, d *decoder) (message, error) {
	shuffle := d.int32()
	maps := decoder{rest: d.take(8 * d.count(8))}
	count := d.count(4)
	if count > maxPending {
		return nil, errTooManyBlocks
	}
	lists := make([][]byte, count)
	for i := range lists {
		lists[i] = d.take(4 * d.count(4))
	}
	ranges := d.byte() != 0
	if d.err != nil || len(maps.rest) != 8*count {
		return nil, errCutShort
	}
	blocks := make([]block, 0, count)
	for _, list := range lists {
		task, partitions := maps.int64(), decoder{rest: list}
		if ranges && len(list) != 8 {
			return nil, fmt.Errorf("%w: a range needs its start and its end", errMalformed)
		}
		for len(partitions.rest) > 0 && len(blocks) <= maxPending {
			b := block{set: shuffle, task: task, first: partitions.int32()}
			if b.end = b.first + 1; ranges {
				b.end = partitions.int32()
			}
			blocks = append(blocks, b)
		}
	}
	return c.openStream(e, blocks)
}

// openBlocks is how Spark 2 asks, and how any asks for cached blocks.
func (c *connection) openBlocks(e *executor, d *decoder) (message, error) {
	count := d.count(4)
	if count > maxPending {
		return nil, errTooManyBlocks
	}
	blocks := make([]block, count)
	for i := range blocks {
		var err error
		if blocks[i], err = parseBlock(d.text()); err != nil {
			return nil, err
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	return c.openStream(e, blocks)
}

func (c *connection) removeBlocks(e *executor, d *decoder) (message, error) {
	names := d.texts()
	if d.err != nil {
		return nil, d.err
	}
	removed, err := e.remove(names)
	if err != nil {
		c.Log.Warn("could not remove a block; it stays until its application ends", "error", err)
	}
	return message{blocksRemoved}.int32(removed), nil
}

func answerDiagnosis(e *executor, d *decoder) (message, error) {
	b := block{set: d.int32(), task: d.int64(), first: d.int32()}
	b.end = b.first + 1
	received, algorithm := d.int64(), d.text()
	if d.err != nil {
		return nil, d.err
	}
	return message{corruptionCause, e.diagnose(b, algorithm, received)}, nil
}

// listLocalDirs lets an executor read its neighbours' files straight from disk.
func (c *connection) listLocalDirs(appID string, d *decoder) (message, error) {
	var names, dirs []string
	var counts message
	listed := map[string]bool{}
	for _, name := range d.texts() {
		e, err := c.executor(appID, name)
		if err != nil {
			return nil, err
		}
		if !listed[name] {
			listed[name] = true
			names, dirs, counts = append(names, name), append(dirs, e.Dirs...), counts.count(len(e.Dirs))
		}
	}
	return append(message{localDirs}.texts(names).count(len(names)), counts...).texts(dirs), d.err
}
