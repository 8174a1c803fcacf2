package actors

import (
	"encoding/binary"
	"errors"
)

var errCutShort = errors.New("it is cut short")

// A reader takes a record apart. After a mistake it returns zeros and keeps the error.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) number() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errCutShort)
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

func (r *reader) fixed() uint64 {
	if len(r.rest) < 8 {
		r.fail(errCutShort)
		return 0
	}
	n := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return n
}

func (r *reader) signed() int64 {
	n := r.number()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) byte() byte {
	if len(r.rest) == 0 {
		r.fail(errCutShort)
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// bytes reads a length and returns that many bytes, without copying them.
func (r *reader) bytes() []byte {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail(errCutShort)
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}
