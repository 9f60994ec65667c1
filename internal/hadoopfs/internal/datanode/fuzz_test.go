package datanode

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
)

func FuzzAcks(f *testing.F) {
	var seed bytes.Buffer
	if err := (&conn{out: &seed}).send(nil, &hdfspb.PipelineAck{Number: new(int64(0)), Replies: []hdfspb.Status{hdfspb.Status_SUCCESS, hdfspb.Status_SUCCESS}}); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, input []byte) {
		w := &Writer{nodes: []*hdfspb.Datanode{{}, {}}, conn: &conn{in: bufio.NewReader(bytes.NewReader(input))}, last: make(chan int64, 1)}
		w.last <- 1 // the seed acknowledges only packet 0
		err := w.readAcks()
		if _, blamed := errors.AsType[*NodeError](err); !blamed && (err != nil || bytes.Equal(input, seed.Bytes())) {
			t.Errorf("%x gave %v", input, err)
		}
	})
}
