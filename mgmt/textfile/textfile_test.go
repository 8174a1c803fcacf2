package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func allLines(in io.Reader, limitBytes int64) ([]string, error) {
	var lines []string
	for reader := NewLineReader(in, limitBytes); ; {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

func TestDecodeReadsEveryFormAlike(t *testing.T) {
	const want = "größe: 🐘\n\nb\n"
	crlf := strings.ReplaceAll(want, "\n", "\r\n")
	for name, data := range map[string]string{
		"plain":            want,
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(want, "\n", "\r"),
		"mark":             "\uFEFF" + crlf,
		"UTF-16LE":         inUTF16(binary.LittleEndian, "\uFEFF"+crlf),
		"UTF-16BE":         inUTF16(binary.BigEndian, "\uFEFF"+crlf),
		"UTF-16LE no mark": inUTF16(binary.LittleEndian, want),
		"UTF-16BE no mark": inUTF16(binary.BigEndian, want),
	} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeNamesTheLineThatIsNotText(t *testing.T) {
	for _, data := range []string{
		"a\ngr\xF6\xDFe\n",
		"a\nb\x00\n",
		"\xFF\xFEa\x00\n\x00b",
		"\xFF\xFEa\x00\n\x00\x3D\xD8b\x00",
		"\xFF\xFEa\x00\n\x00\x3D\xD8",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestReadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 5); got != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), path+": larger than the limit of 4 B") {
		t.Errorf("over the limit: %v", err)
	}
}

func TestLines(t *testing.T) {
	long := strings.Repeat("x", 2*bufferBytes-1) // its CR ends a buffer
	for _, c := range []struct {
		name, in string
		want     []string
	}{
		{"nothing", "", nil},
		{"only a mark", "\uFEFF", nil},
		{"empty lines", "\n\r\n", []string{"", ""}},
		{"no last ending", "a\nb", []string{"a", "b"}},
		{"mark and CRLF", "\uFEFFa\r\n\uFEFFb\r\n", []string{"a", "\uFEFFb"}},
		{"other bytes", "\xFFa\x00\rb\r\r\n\xEF\r", []string{"\xFFa\x00\rb\r", "\xEF\r"}},
		{"half a mark", "\xEF\xBB", []string{"\xEF\xBB"}},
		{"UTF-16LE", inUTF16(binary.LittleEndian, "\uFEFFĊ🐘\r\nb"), []string{"Ċ🐘", "b"}},
		{"UTF-16BE", inUTF16(binary.BigEndian, "\uFEFFĊ🐘\r\nb"), []string{"Ċ🐘", "b"}},
		{"at the limit", long + "\r\na\n" + long, []string{long, "a", long}},
	} {
		for _, in := range []io.Reader{strings.NewReader(c.in), iotest.OneByteReader(strings.NewReader(c.in))} {
			if got, err := allLines(in, int64(len(long))); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s: got %.20q, %v", c.name, got, err)
			}
		}
	}
}

type endless struct{ readBytes int }

func (e *endless) Read(p []byte) (int, error) {
	e.readBytes += len(p)
	clear(p)
	return len(p), nil
}

func TestALineOverTheLimitIsAnError(t *testing.T) {
	got, err := allLines(strings.NewReader("abc\nabcd\nx\n"), 3)
	if len(got) != 1 || !errors.Is(err, ErrLineTooLong) || !strings.HasPrefix(err.Error(), "line 2: ") {
		t.Errorf("got %q, %v", got, err)
	}
	in := &endless{}
	if _, err := allLines(in, 1<<20); !errors.Is(err, ErrLineTooLong) || in.readBytes > 1<<20+2*bufferBytes {
		t.Errorf("endless line: %v after %d bytes", err, in.readBytes)
	}
}

func TestAFailedReadYieldsNoPartOfALine(t *testing.T) {
	got, err := allLines(io.MultiReader(strings.NewReader("a\nhalf"), iotest.ErrReader(os.ErrClosed)), 10)
	if !slices.Equal(got, []string{"a"}) || !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %q, %v", got, err)
	}
}

type wouldBlock struct{ t *testing.T }

func (w wouldBlock) Read([]byte) (int, error) {
	w.t.Error("waited for input while a line was complete")
	return 0, io.EOF
}

func TestALineIsNotHeldBackByASlowPipe(t *testing.T) {
	for _, first := range []string{"\n", "a\n", "\xEF\n", "\xFF\xFEa\x00\n\x00", "\xFF\xFEa\x00\n\x00\x3D\xD8"} {
		if _, err := NewLineReader(io.MultiReader(strings.NewReader(first), wouldBlock{t}), 10).Next(); err != nil {
			t.Errorf("%q: %v", first, err)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte("\uFEFFa\r\nb"))
	f.Add([]byte("\xFF\xFE\x3D\xD8\x18\xDC\n\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode(data); err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("Decode gave %q", text)
		}
		whole, wholeErr := allLines(bytes.NewReader(data), 64)
		split, splitErr := allLines(iotest.OneByteReader(bytes.NewReader(data)), 64)
		if !slices.Equal(whole, split) || (wholeErr == nil) != (splitErr == nil) {
			t.Errorf("at once: %q, %v; a byte at a time: %q, %v", whole, wholeErr, split, splitErr)
		}
	})
}
