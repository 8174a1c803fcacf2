// Package script reads and writes the text of a scenario. It knows the shape
// of a step, and leaves its meaning to the caller.
//
//	# a comment
//	word argument "quoted argument" flag option=value
//	  an indented block, which belongs to the step above
//	-> an expectation of the step above
package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Script is a list of steps.
type Script struct {
	// Name says where it came from, in errors.
	Name string
	// About is the comment that it opens with.
	About string
	Steps []Step
}

// A Step is one line, with its block and its expectation.
type Step struct {
	Line   int
	Word   string
	Tokens []Token

	Block     string
	BlockLine int

	Expect     []Token // nil if nothing is expected
	ExpectLine int
}

// A Token is an argument, or with a Key an option.
type Token struct {
	Key, Text string
	Quoted    bool
}

// An Error is a mistake in a script.
type Error struct {
	Name    string
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Name, e.Line, e.Problem) }

// Parse reads text whose lines end in LF.
func Parse(name, text string) (*Script, error) {
	s := &Script{Name: name}
	var about []string
	blockIndent := -1 // of a step that may take a block
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		comment, isComment := strings.CutPrefix(trimmed, "#")
		switch {
		case isComment && len(s.Steps) == 0:
			about = append(about, strings.TrimSpace(comment))
		case isComment || trimmed == "":
		case blockIndent >= 0 && indent > blockIndent && !strings.HasPrefix(trimmed, "->"):
			s.Steps[len(s.Steps)-1].addToBlock(i+1, line)
		default:
			if problem := s.add(i+1, trimmed); problem != "" {
				return nil, &Error{name, i + 1, problem}
			}
			if blockIndent = -1; s.Steps[len(s.Steps)-1].Word == BlockWord {
				blockIndent = indent
			}
		}
	}
	s.About = strings.TrimSpace(strings.Join(about, " "))
	return s, nil
}

// BlockWord is the one word that takes a block. Other lines may be indented freely.
const BlockWord = "broker"

// addToBlock keeps the block's lines at their distances, so that its errors can name the right one.
func (s *Step) addToBlock(number int, line string) {
	if s.BlockLine == 0 {
		s.BlockLine = number
	}
	s.Block += strings.Repeat("\n", number-s.BlockLine-strings.Count(s.Block, "\n")) + line
}

func (s *Script) add(number int, line string) (problem string) {
	rest, expects := strings.CutPrefix(line, "->")
	tokens, problem := tokenize(rest)
	last := len(s.Steps) - 1
	switch {
	case problem != "":
		return problem
	case len(tokens) == 0:
		return `"->" must be followed by what is expected`
	case !expects && (tokens[0].Quoted || tokens[0].Key != ""):
		return "a step starts with a word, such as send or crash"
	case !expects && slices.Contains(tokens, Token{Text: "->"}):
		return `"->" starts a line of its own`
	case !expects:
		s.Steps = append(s.Steps, Step{Line: number, Word: tokens[0].Text, Tokens: tokens[1:]})
	case last < 0 || s.Steps[last].Expect != nil:
		return "an expectation follows a step, and a step has at most one"
	default:
		s.Steps[last].Expect, s.Steps[last].ExpectLine = tokens, number
	}
	return ""
}

// tokenize ends at a "#" that stands alone or before a space, since one within a word is a wildcard.
func tokenize(line string) (tokens []Token, problem string) {
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			end = len(line)
		}
		if line == "" || line[:end] == "#" {
			return tokens, ""
		}
		var t Token
		if i := strings.IndexAny(line[:end], `="`); i > 0 && line[i] == '=' {
			t.Key, line, end = line[:i], line[i+1:], end-i-1
		}
		switch {
		case strings.HasPrefix(line, "“"):
			return nil, `write quotes as ", not as “ and ”`
		case strings.HasPrefix(line, `"`):
			quoted, err := strconv.QuotedPrefix(line)
			if err != nil {
				return nil, "a quoted text is not closed, or has an unknown escape"
			}
			t.Text, _ = strconv.Unquote(quoted)
			t.Quoted, end = true, len(quoted)
		default:
			t.Text = line[:end]
		}
		tokens, line = append(tokens, t), line[end:]
	}
}

func (t Token) String() string {
	text := t.Text
	if t.Quoted {
		text = strconv.Quote(text)
	}
	if t.Key != "" {
		return t.Key + "=" + text
	}
	return text
}

// Join writes tokens as they would stand in a line.
func Join(tokens []Token) string {
	texts := make([]string, len(tokens))
	for i, t := range tokens {
		texts[i] = t.String()
	}
	return strings.Join(texts, " ")
}

// String is the step's own line.
func (s Step) String() string { return Join(append([]Token{{Text: s.Word}}, s.Tokens...)) }

// String is text that parses to the same steps.
func (s *Script) String() string {
	var b strings.Builder
	if s.About != "" {
		fmt.Fprintf(&b, "# %s\n", s.About)
	}
	for _, step := range s.Steps {
		fmt.Fprintln(&b, step)
		if step.Block != "" {
			fmt.Fprintln(&b, step.Block)
		}
		if step.Expect != nil {
			fmt.Fprintln(&b, "->", Join(step.Expect))
		}
	}
	return b.String()
}
