//go:build !linux

package hadooprpc

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// poller exists only on Linux. Elsewhere every connection keeps its goroutine.
type poller struct{}

func newPoller(context.Context) (*poller, error) { return nil, errors.ErrUnsupported }

func (*poller) close()                        {}
func (*poller) add(*net.TCPConn) (int, error) { return 0, errors.ErrUnsupported }
func (*poller) remove(int) *os.File           { return nil }
func (*poller) wait() ([]int, bool, error)    { return nil, false, errors.ErrUnsupported }
func (*poller) hangUp(int)                    {}
func (*poller) nap(time.Duration)             {}
func readNow(int, []byte) (int, error)        { return 0, errors.ErrUnsupported }
func writeNow(int, []byte) (int, error)       { return 0, errors.ErrUnsupported }
