package netconn

import "io"

const (
	minReadBytes = 4 << 10
	maxReadBytes = 256 << 10
	readGrowth   = 4
	// calmReads is how many reads in a row must fit a smaller buffer before it shrinks.
	calmReads = 256
)

// A readBuffer grows while reads fill it, and shrinks again when the load has passed.
type readBuffer struct {
	bytes []byte
	full  bool
	calm  int
}

// read returns bytes that are valid until the next call.
func (b *readBuffer) read(from io.Reader) ([]byte, error) {
	size := len(b.bytes)
	if b.full {
		size *= readGrowth
	} else if b.calm >= calmReads {
		size, b.calm = size/readGrowth, 0
	}
	if size = min(max(size, minReadBytes), maxReadBytes); size != len(b.bytes) {
		b.bytes = make([]byte, size)
	}

	n, err := from.Read(b.bytes)
	b.full = n == size
	if b.calm++; n >= size/readGrowth {
		b.calm = 0
	}
	return b.bytes[:n], err
}
