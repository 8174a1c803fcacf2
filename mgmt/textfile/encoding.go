package textfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

var marks = []struct {
	bytes string
	order binary.ByteOrder // nil for UTF-8
}{
	{"\xEF\xBB\xBF", nil},
	{"\xFF\xFE", binary.LittleEndian},
	{"\xFE\xFF", binary.BigEndian},
}

// skipMark drops a byte-order mark, and returns the order if it announces
// UTF-16. It waits for a byte only while a mark is still possible, so a short
// first line from a slow pipe is not held up.
func skipMark(in *bufio.Reader) (binary.ByteOrder, error) {
	for _, mark := range marks {
		for n := 1; ; n++ {
			head, err := in.Peek(n)
			if errors.Is(err, io.EOF) && n == 1 {
				return nil, nil
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
			if string(head) != mark.bytes[:n] {
				break
			}
			if n == len(mark.bytes) {
				_, err = in.Discard(n)
				return mark.order, err
			}
		}
	}
	return nil, nil
}

func asUTF8(in *bufio.Reader, order binary.ByteOrder) io.Reader {
	if order == nil {
		return in
	}
	return &utf16Reader{in: in, order: order}
}

var errBadUTF16 = errors.New("the input starts as UTF-16 but has half a character; convert it to UTF-8")

// utf16Reader fails on a broken character. The decoder of golang.org/x/text
// would put U+FFFD there, and so change a message without a word.
type utf16Reader struct {
	in      *bufio.Reader
	order   binary.ByteOrder
	pending []byte // the part of a character that did not fit the last Read
	scratch [utf8.UTFMax]byte
	err     error
}

func (r *utf16Reader) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		if len(r.pending) == 0 {
			// A character takes up to 4 bytes. Never wait for one while holding output.
			if r.err != nil || n > 0 && r.in.Buffered() < 4 {
				break
			}
			var char rune
			if char, r.err = r.readChar(); r.err != nil {
				break
			}
			r.pending = utf8.AppendRune(r.scratch[:0], char)
		}
		copied := copy(p[n:], r.pending)
		r.pending = r.pending[copied:]
		n += copied
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

func (r *utf16Reader) readChar() (rune, error) {
	first, err := r.readUnit()
	if err != nil || !utf16.IsSurrogate(first) {
		return first, err
	}
	second, err := r.readUnit()
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	char := utf16.DecodeRune(first, second)
	if char == utf8.RuneError {
		return 0, errBadUTF16
	}
	return char, nil
}

func (r *utf16Reader) readUnit() (rune, error) {
	pair, err := r.in.Peek(2)
	if len(pair) == 1 && errors.Is(err, io.EOF) {
		return 0, errBadUTF16
	}
	if err != nil {
		return 0, err
	}
	unit := rune(r.order.Uint16(pair))
	_, err = r.in.Discard(2)
	return unit, err
}
