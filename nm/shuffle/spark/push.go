package spark

import (
	"errors"
	"fmt"
	"io"
)

// Push-based merge only saves reads: reducers fetch from the maps whatever was
// not merged. So it is declined in the ways that make no client retry.

var errNoMerging = errors.New("this shuffle service does not merge pushed blocks")

const (
	// tooLate makes a map push no more of its blocks.
	tooLate = 1

	maxPush = 1 << 30
)

// declinePush reads past the pushed bytes, so that fetches on the same connection go on.
func (c *connection) declinePush(id int64, meta []byte, size int64) error {
	d := &decoder{rest: meta}
	kind, appID, _ := d.byte(), d.text(), d.int32()
	shuffle, merge, task, partition := d.int32(), d.int32(), d.int32(), d.int32()
	err := c.authorize(appID)
	if err == nil && (d.err != nil || kind != pushBlock || size < 0 || size > maxPush) {
		err = fmt.Errorf("the upload is not a pushed block of at most %d bytes", maxPush)
	}
	if err != nil {
		c.reply(id, nil, err)
		return err
	}
	if _, err := io.CopyN(io.Discard, c.in, size); err != nil {
		return err
	}
	if !c.declined {
		c.declined = true
		c.Log.Info("declining pushed blocks; spark.shuffle.push.enabled gains nothing here", "application", fmt.Sprintf("%.100s", appID))
	}
	c.reply(id, message{pushReturnCode, tooLate}.text(fmt.Sprintf("shufflePush_%d_%d_%d_%d", shuffle, merge, task, partition)), nil)
	return nil
}

func reportNothingMerged(_ string, d *decoder) (message, error) {
	_, shuffle, merge := d.int32(), d.int32(), d.int32()
	return message{mergeStatuses}.int32(shuffle).int32(merge).count(0).count(0).count(0), d.err
}
