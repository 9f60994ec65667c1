package logformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/javaio"
	"github.com/bobbin-yarn/bobbin/internal/logformat/internal/tfile"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// maxChunk is large enough to pass by the writer's buffer, and is the size of Hadoop's own chunks.
const maxChunk = 1 << 20

// writeTFile writes three records about the application, and then one for each
// container: every log's name, size in decimal, and content.
func writeTFile(out io.Writer, header Header, compression tfile.Compression, logs Logs) error {
	w := tfile.NewWriter(out, compression)
	record := func(key string, value []byte) {
		w.Key(javaio.AppendUTF(nil, key))
		_, _ = w.Write(value) // Close reports it
	}
	var acls []byte
	for access, acl := range header.acls {
		acls = javaio.AppendUTF(javaio.AppendUTF(acls, access), acl)
	}
	record("VERSION", []byte{0, 0, 0, 1})
	record("APPLICATION_ACL", acls)
	record("APPLICATION_OWNER", javaio.AppendUTF(nil, header.User))

	var current ids.Container
	for log, err := range logs {
		if err != nil {
			return err
		}
		if log.Container != current {
			current = log.Container
			record(current.String(), nil)
		}
		title := javaio.AppendUTF(javaio.AppendUTF(nil, log.Name), strconv.FormatInt(log.Size, 10))
		_, _ = w.Write(title) // as above
		if _, err := io.CopyBuffer(w, &exactly{log.Content, log.Size}, make([]byte, min(log.Size+1, maxChunk))); err != nil {
			return err
		}
	}
	return w.Close()
}

func readTFile(file io.ReadSeeker, size int64, uploaded time.Time, want func(ids.Container) bool, visit func(Log) error) error {
	return tfile.Read(file, size, func(key []byte, value io.Reader) error {
		name, err := javaio.ReadUTF(bytes.NewReader(key))
		if err != nil {
			return javaio.NoEOF(err)
		}
		if container, err := ids.ParseContainer(name); err == nil && want(container) {
			return readContainer(value, Log{Container: container, Modified: uploaded}, visit)
		}
		return nil
	})
}

func readContainer(value io.Reader, log Log, visit func(Log) error) (err error) {
	for {
		if log.Name, err = javaio.ReadUTF(value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := javaio.ReadUTF(value)
		if err != nil {
			return javaio.NoEOF(err)
		}
		if log.Size, err = strconv.ParseInt(size, 10, 64); err != nil || log.Size < 0 {
			return fmt.Errorf("the log %q has the size %q", log.Name, size)
		}
		log.Content = &exactly{value, log.Size}
		if err := visit(log); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, log.Content); err != nil {
			return err
		}
	}
}
