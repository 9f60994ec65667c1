package daemonlog

import (
	"bytes"
	"io"
	"log/slog"
	"testing"
)

func TestTheLatestWholeLinesAreKept(t *testing.T) {
	log := New(io.Discard, slog.LevelInfo)
	for i := range 20_000 {
		log.Info("a line", "number", i)
	}
	kept := Of(log).Recent()
	if len(kept) < keptBytes || len(kept) > 2*keptBytes || !bytes.HasPrefix(kept, []byte("time=")) || !bytes.HasSuffix(kept, []byte("number=19999\n")) {
		t.Errorf("kept %d bytes, from %.40q", len(kept), kept)
	}
}
