package spark

import (
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"
)

// What the service can tell a reader that found a block corrupt.
const (
	diskIssue = iota
	networkIssue
	unknownIssue
	checksumsAgree
	unknownAlgorithm
)

func newChecksum(algorithm string) hash.Hash32 {
	switch algorithm {
	case "ADLER32":
		return adler32.New()
	case "CRC32":
		return crc32.NewIEEE()
	case "CRC32C":
		return crc32.New(crc32.MakeTable(crc32.Castagnoli))
	}
	return nil
}

// diagnose compares a block's checksums as written, as now stored, and as received.
func (e *executor) diagnose(b block, algorithm string, received int64) byte {
	sum := newChecksum(algorithm)
	if sum == nil {
		return unknownAlgorithm
	}
	data, err := e.find(b)
	if err != nil {
		return unknownIssue
	}
	defer data.Release()
	checksums, err := e.open(b.fileName("checksum." + algorithm))
	if err != nil {
		return unknownIssue
	}
	defer checksums.Release()
	written := make([]byte, offsetSize)
	if _, err := checksums.ReadAt(written, int64(b.first)*offsetSize); err != nil {
		return unknownIssue
	}
	switch _, err := io.Copy(sum, io.NewSectionReader(data, data.offset, data.length)); {
	case err != nil:
		return unknownIssue
	case offsetAt(written, 0) != int64(sum.Sum32()):
		return diskIssue
	case offsetAt(written, 0) != received:
		return networkIssue
	}
	return checksumsAgree
}
