package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

const bufferBytes = 64 << 10

// ErrLineTooLong is matched by the error for a line that is over the limit.
var ErrLineTooLong = errors.New("line too long")

// A LineReader splits a stream at LF or CRLF. It drops a byte-order mark at the
// start, and converts the stream to UTF-8 if the mark announces UTF-16.
type LineReader struct {
	source     io.Reader
	in         *bufio.Reader // nil until the encoding is known
	limitBytes int64
	number     int64
	long       []byte // a line that is larger than the buffer
	err        error
}

// NewLineReader reads lines of up to limitBytes, not counting their ending.
func NewLineReader(source io.Reader, limitBytes int64) *LineReader {
	return &LineReader{source: &endOnce{source: source}, limitBytes: limitBytes}
}

// Next returns a line without its ending as soon as it is complete, and io.EOF
// after the last, which needs no ending. The line is valid until the next call.
// Any other error names the line, and ends the reading.
func (r *LineReader) Next() ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	r.number++
	line, err := r.read()
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("line %d: %w", r.number, err)
	}
	r.err = err
	return line, err
}

func (r *LineReader) read() ([]byte, error) {
	if r.in == nil {
		raw := bufio.NewReaderSize(r.source, bufferBytes)
		order, err := skipMark(raw)
		if err != nil {
			return nil, err
		}
		r.in = bufio.NewReaderSize(asUTF8(raw, order), bufferBytes)
	}
	line, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.readLong(line)
	}
	switch {
	case err == nil:
		line = bytes.TrimSuffix(line[:len(line)-1], []byte{'\r'})
	case !errors.Is(err, io.EOF) || len(line) == 0:
		return nil, err
	}
	if int64(len(line)) > r.limitBytes {
		return nil, r.tooLong()
	}
	return line, nil
}

func (r *LineReader) readLong(start []byte) ([]byte, error) {
	r.long = append(r.long[:0], start...)
	// The last byte may be the CR of the ending.
	for int64(len(r.long))-1 <= r.limitBytes {
		part, err := r.in.ReadSlice('\n')
		if len(r.long)+len(part) > cap(r.long) {
			// Left to append, it would grow by quarters and leave four times its size as garbage.
			r.long = append(make([]byte, 0, min(4*int64(len(r.long)), r.limitBytes+1)+bufferBytes), r.long...)
		}
		r.long = append(r.long, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.long, err
		}
	}
	return nil, r.tooLong()
}

func (r *LineReader) tooLong() error {
	return fmt.Errorf("%w: the limit is %s", ErrLineTooLong, humanize.IBytes(uint64(r.limitBytes)))
}

// endOnce makes the end of input last. A terminal reports it only once, and
// would then wait for more.
type endOnce struct {
	source io.Reader
	err    error
}

func (r *endOnce) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}
