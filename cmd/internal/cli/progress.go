package cli

import (
	"fmt"
	"io"
	"unicode/utf8"
)

// A statusLine is one line of a terminal that is written over and over.
type statusLine struct {
	out   io.Writer
	width int
}

// show replaces the line. It uses no escape sequence, which old consoles lack.
func (s *statusLine) show(text string) {
	_, _ = fmt.Fprintf(s.out, "\r%-*s\r", s.width, text) // Progress is not worth failing for.
	s.width = utf8.RuneCountInString(text)
}

func (s *statusLine) clear() {
	if s.width > 0 {
		s.show("")
	}
}
