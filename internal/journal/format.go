package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A journal file is a header and then one frame for each write. Numbers are big-endian.
//
//	header  "bobbin journal\n\0", u32 version, 8 random bytes of salt, u64 length when created, u32 CRC-32C
//	frame   the salt, u32 CRC-32C of the rest, u32 length of the changes, u64 length of the file known to be on disk, changes
//	change  uvarint length and key; uvarint 0 to delete, or else length + 1 and value
//
// A crash may tear the last frame, and a power cut any that was not flushed.
// What later frames say was on disk tells that from damage. The salt finds them
// again, and no stored value can imitate it.
const (
	magic      = "bobbin journal\n\x00"
	saltSize   = 8
	headerSize = len(magic) + 4 + saltSize + 8 + 4
	frameStart = saltSize + 4 + 4 + 8
)

var be = binary.BigEndian

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

type header struct {
	version uint32
	salt    [saltSize]byte
	created int64
}

func (h header) encode() []byte {
	b := append(be.AppendUint32([]byte(magic), h.version), h.salt[:]...)
	b = be.AppendUint64(b, uint64(h.created))
	return be.AppendUint32(b, checksum(b))
}

func parseHeader(data []byte) (h header, err error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return h, errors.New("it is not a journal of Bobbin's")
	}
	if checksum(data[:headerSize-4]) != be.Uint32(data[headerSize-4:]) {
		return h, errors.New("its header is damaged")
	}
	data = data[len(magic):]
	return header{be.Uint32(data), [saltSize]byte(data[4:]), int64(be.Uint64(data[4+saltSize:]))}, nil
}

func (h header) appendFrame(b []byte, flushed int64, changes ...Change) []byte {
	start := len(b)
	b = be.AppendUint64(be.AppendUint64(append(b, h.salt[:]...), 0), uint64(flushed))
	for _, c := range changes {
		b = append(binary.AppendUvarint(b, uint64(len(c.Key))), c.Key...)
		if c.Value == nil {
			b = append(b, 0)
		} else {
			b = append(binary.AppendUvarint(b, uint64(len(c.Value))+1), c.Value...)
		}
	}
	be.PutUint32(b[start+saltSize+4:], uint32(len(b)-start-frameStart))
	be.PutUint32(b[start+saltSize:], checksum(b[start+saltSize+4:]))
	return b
}

// frame reads the frame with which data begins, if it is whole.
func (h header) frame(data []byte) (changes []byte, flushed int64, ok bool) {
	if len(data) < frameStart || !bytes.HasPrefix(data, h.salt[:]) {
		return nil, 0, false
	}
	end := int64(frameStart) + int64(be.Uint32(data[saltSize+4:]))
	if end > int64(len(data)) || checksum(data[saltSize+4:end]) != be.Uint32(data[saltSize:]) {
		return nil, 0, false
	}
	return data[frameStart:end], int64(be.Uint64(data[saltSize+8:])), true
}

// replay returns a file's records, which point into data, and the length of its sound part.
func (h header) replay(data []byte) (records map[string][]byte, end int64, err error) {
	records = map[string][]byte{}
	for end = int64(headerSize); ; {
		changes, _, ok := h.frame(data[end:])
		if !ok {
			break
		}
		if !apply(records, changes) {
			return nil, 0, fmt.Errorf("the entry at byte %d is malformed", end)
		}
		end += int64(frameStart + len(changes))
	}
	if max(h.created, h.flushedAccordingTo(data[end:])) > end {
		return nil, 0, fmt.Errorf("it is damaged at byte %d", end)
	}
	return records, end, nil
}

// flushedAccordingTo returns the most that any whole frame in tail knew to be on disk.
func (h header) flushedAccordingTo(tail []byte) (most int64) {
	for {
		i := bytes.Index(tail, h.salt[:])
		if i < 0 {
			return most
		}
		_, flushed, _ := h.frame(tail[i:])
		most, tail = max(most, flushed), tail[i+1:]
	}
}

func apply(records map[string][]byte, changes []byte) (ok bool) {
	for len(changes) > 0 {
		var key, value []byte
		if key, changes, ok = field(changes, 0); !ok {
			return false
		}
		if len(changes) > 0 && changes[0] == 0 {
			delete(records, string(key))
			changes = changes[1:]
			continue
		}
		if value, changes, ok = field(changes, 1); !ok {
			return false
		}
		records[string(key)] = value
	}
	return true
}

// field reads bytes that follow their length plus bias.
func field(data []byte, bias uint64) (value, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if size -= bias; n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n:][:size:size], data[n:][size:], true
}
