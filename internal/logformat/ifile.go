package logformat

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bobbin-yarn/bobbin/internal/javaio"
	"github.com/bobbin-yarn/bobbin/internal/logformat/internal/tfile"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// An IFile starts with a hash of the application's id. Each upload adds its
// logs, compressed one by one, then an index of all uploads so far as a
// serialized Java object, the index's length, and the hash again.

const (
	ifileTrailerSize = 4 + sha256.Size
	maxIndexSize     = 64 << 20

	ifileClass = "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController"
	accessType = "org.apache.hadoop.yarn.api.records.ApplicationAccessType"
	javaString = "Ljava/lang/String;"
	javaMap    = "Ljava/util/Map;"
)

var (
	indexClass = &javaio.Class{Name: ifileClass + "$IndexedLogsMeta", Version: 5439875373, Fields: []javaio.Field{
		{Name: "version", Type: "I"}, {Name: "acls", Type: javaMap}, {Name: "compressName", Type: javaString},
		{Name: "logMetas", Type: "Ljava/util/List;"}, {Name: "nodeId", Type: javaString}, {Name: "user", Type: javaString},
	}}
	uploadClass = &javaio.Class{Name: ifileClass + "$IndexedPerAggregationLogMeta", Version: 3929298383, Fields: []javaio.Field{
		{Name: "uploadTimeStamp", Type: "J"}, {Name: "logMetas", Type: javaMap}, {Name: "remoteNodeLogFileName", Type: javaString},
	}}
	// Hadoop 2 spells one field differently. Java skips a field that it does not know.
	logClass = &javaio.Class{Name: ifileClass + "$IndexedFileLogMeta", Version: 1, Fields: []javaio.Field{
		{Name: "fileCompressedSize", Type: "J"}, {Name: "fileSize", Type: "J"},
		{Name: "lastModificatedTime", Type: "J"}, {Name: "lastModifiedTime", Type: "J"}, {Name: "startIndex", Type: "J"},
		{Name: "containerId", Type: javaString}, {Name: "fileName", Type: javaString},
	}}
)

func appHash(app ids.App) []byte {
	sum := sha256.Sum256([]byte(app.String()))
	return sum[:]
}

// ifile is what a writer must know to add to a file. The zero value is a new one.
type ifile struct {
	size      int64
	indexSize int
	uploads   javaio.List
}

// write adds an upload and returns the file's new state.
func (f ifile) write(out io.Writer, header Header, compression tfile.Compression, logs Logs) (ifile, error) {
	w := tfile.NewBlockWriter(out, f.size, compression)
	if f.size == 0 {
		w.Put(appHash(header.App))
	}
	containers, err := writeBlocks(w, logs)
	if err != nil {
		return f, err
	}
	f.uploads = append(slices.Clip(f.uploads), &javaio.Object{Class: uploadClass, Fields: map[string]any{
		"uploadTimeStamp": time.Now().UnixMilli(), "logMetas": containers, "remoteNodeLogFileName": nodeName(header.Node.String()),
	}})
	var acls javaio.Map
	for access, acl := range header.acls {
		acls = append(acls, javaio.Enum{Class: accessType, Name: access}, acl)
	}
	index := javaio.Encode(&javaio.Object{Class: indexClass, Fields: map[string]any{
		"version": int32(1), "acls": acls, "compressName": string(compression),
		"logMetas": f.uploads, "nodeId": header.Node.String(), "user": header.User,
	}})
	w.Put(index)
	w.Put(append(binary.BigEndian.AppendUint32(nil, uint32(len(index))), appHash(header.App)...))
	f.size, f.indexSize = w.Offset(), len(index)
	return f, w.Flush()
}

// writeBlocks returns the index entries of the logs, by container.
func writeBlocks(w *tfile.BlockWriter, logs Logs) (containers javaio.Map, _ error) {
	for log, err := range logs {
		if err != nil {
			return nil, err
		}
		w.Begin()
		if _, err := io.Copy(w, &exactly{log.Content, log.Size}); err != nil {
			return nil, err
		}
		block, id, modified := w.End(), log.Container.String(), log.Modified.UnixMilli()
		if len(containers) == 0 || containers[len(containers)-2] != id {
			containers = append(containers, id, javaio.List{})
		}
		last := &containers[len(containers)-1]
		*last = append((*last).(javaio.List), &javaio.Object{Class: logClass, Fields: map[string]any{
			"containerId": id, "fileName": log.Name, "fileSize": log.Size, "startIndex": block.Offset,
			"fileCompressedSize": block.Size, "lastModifiedTime": modified, "lastModificatedTime": modified,
		}})
	}
	return containers, nil
}

// readIFile reads the uploads that end at size.
func readIFile(file io.ReadSeeker, size int64, app ids.App, want func(ids.Container) bool, visit func(Log) error) error {
	r := tfile.NewBlockReader(file)
	index, err := readIndex(r, size, app)
	if err != nil {
		return err
	}
	compression := tfile.Compression(field[string](index, "compressName"))
	for _, entry := range indexEntries(index) {
		log := Log{
			Name:     field[string](entry, "fileName"),
			Size:     field[int64](entry, "fileSize"),
			Modified: time.UnixMilli(max(field[int64](entry, "lastModifiedTime"), field[int64](entry, "lastModificatedTime"))),
		}
		if log.Container, err = ids.ParseContainer(field[string](entry, "containerId")); err != nil {
			return err
		}
		if log.Size < 0 {
			return fmt.Errorf("the log %q has the size %d", log.Name, log.Size)
		}
		if !want(log.Container) {
			continue
		}
		block := tfile.Region{Offset: field[int64](entry, "startIndex"), Size: field[int64](entry, "fileCompressedSize")}
		log.Content = &exactly{&lazyReader{open: func() (io.Reader, error) { return r.Open(block, compression) }}, log.Size}
		if err := visit(log); err != nil {
			return err
		}
	}
	return nil
}

func readIndex(r *tfile.BlockReader, size int64, app ids.App) (any, error) {
	trailer, err := r.ReadAll(tfile.Region{Offset: size - ifileTrailerSize, Size: ifileTrailerSize})
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(trailer[4:], appHash(app)) {
		return nil, fmt.Errorf("the file is cut short, or is not an IFile of %s", app)
	}
	length := int64(binary.BigEndian.Uint32(trailer))
	if length > maxIndexSize {
		return nil, errors.New("the file's index is larger than 64 MiB")
	}
	data, err := r.ReadAll(tfile.Region{Offset: size - ifileTrailerSize - length, Size: length})
	if err != nil {
		return nil, err
	}
	return javaio.Decode(data)
}

// indexEntries returns the entries of all uploads, in the order of the file.
func indexEntries(index any) (entries []any) {
	seen := map[*javaio.Object]bool{} // references could multiply a small index without bound
	items := func(collection any) []any {
		o, ok := collection.(*javaio.Object)
		if !ok || seen[o] {
			return nil
		}
		seen[o] = true
		return o.Items
	}
	for _, upload := range items(field[any](index, "logMetas")) {
		for _, keyOrList := range items(field[any](upload, "logMetas")) {
			entries = append(entries, items(keyOrList)...)
		}
	}
	slices.SortStableFunc(entries, func(a, b any) int {
		return cmp.Compare(field[int64](a, "startIndex"), field[int64](b, "startIndex"))
	})
	return entries
}

// field gives the zero value where Java would give a field its default.
func field[T any](object any, name string) (value T) {
	if o, ok := object.(*javaio.Object); ok {
		value, _ = o.Fields[name].(T)
	}
	return value
}

// lazyReader spares a listing the cost of seeking to each log.
type lazyReader struct {
	open func() (io.Reader, error)
	r    io.Reader
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.r == nil {
		r, err := l.open()
		if err != nil {
			return 0, err
		}
		l.r = r
	}
	return l.r.Read(p)
}

// While an upload adds to an IFile, a guard file beside it tells readers how
// much of it is complete. Hadoop calls that a checksum file.
const (
	guardSuffix  = "-checksum"
	maxGuardSize = 1 << 10
)

func encodeGuard(name string, size int64) []byte {
	b := binary.BigEndian.AppendUint32(nil, uint32(len(name)))
	return binary.BigEndian.AppendUint64(append(b, name...), uint64(size))
}

func decodeGuard(b []byte) (name string, size int64, ok bool) {
	if len(b) < 12 || int(binary.BigEndian.Uint32(b)) != len(b)-12 {
		return "", 0, false
	}
	return string(b[4 : len(b)-8]), int64(binary.BigEndian.Uint64(b[len(b)-8:])), true
}
