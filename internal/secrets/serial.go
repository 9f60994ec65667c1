package secrets

// The tags of Java's object serialization.
const (
	tagNull      = 0x70
	tagReference = 0x71
	tagClass     = 0x72
	tagObject    = 0x73
	tagString    = 0x74
	tagArray     = 0x75
	tagEnd       = 0x78
	tagEnum      = 0x7e

	streamHeader = 0xaced0005
	firstHandle  = 0x7e0000
	// maxValues is several times what a sealed key has.
	maxValues = 100
)

// javaReader reads what DataOutput writes, and as much of ObjectOutput as a sealed key needs:
// objects whose fields are strings, enums and arrays of bytes. After a failure it gives zeros.
type javaReader struct {
	rest   []byte
	failed bool

	handles []int // for a class, the count of its fields and its ancestors'
	arrays  [][]byte
	values  int
}

func (r *javaReader) take(n int) []byte {
	if r.failed = r.failed || n < 0 || n > len(r.rest); r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *javaReader) number(size int) (n int) {
	for _, b := range r.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

func (r *javaReader) text() string { return string(r.take(r.number(2))) }

// byteArrays reads a stream of one object, and returns the arrays in it.
func (r *javaReader) byteArrays() [][]byte {
	r.handles, r.arrays, r.values = nil, nil, 0
	r.failed = uint32(r.number(4)) != streamHeader || r.failed
	if r.value(); r.failed {
		return nil
	}
	return r.arrays
}

func (r *javaReader) newHandle() int {
	r.handles = append(r.handles, 0)
	return len(r.handles) - 1
}

// value reads one value. For a class it returns the count of fields that its objects have.
func (r *javaReader) value() (fields int) {
	r.values++
	r.failed = r.failed || r.values > maxValues
	switch r.number(1) {
	case tagNull:
	case tagReference:
		handle := r.number(4) - firstHandle
		if r.failed = r.failed || handle < 0 || handle >= len(r.handles); !r.failed {
			return r.handles[handle]
		}
	case tagClass:
		return r.class()
	case tagString:
		r.newHandle()
		r.text()
	case tagArray:
		r.value()
		r.newHandle()
		r.arrays = append(r.arrays, r.take(r.number(4)))
	case tagEnum:
		r.value()
		r.newHandle()
		r.value()
	case tagObject:
		n := r.value()
		for r.newHandle(); n > 0 && !r.failed; n-- {
			r.value()
		}
	default:
		r.failed = true
	}
	return 0
}

func (r *javaReader) class() int {
	r.text()
	r.take(9) // its version and flags
	handle, fields := r.newHandle(), r.number(2)
	for n := fields; n > 0 && !r.failed; n-- {
		r.take(1) // the kind of field, which is never a primitive here
		r.text()
		r.value()
	}
	r.failed = r.number(1) != tagEnd || r.failed
	fields += r.value()
	r.handles[handle] = fields
	return fields
}
