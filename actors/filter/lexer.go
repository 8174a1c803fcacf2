package filter

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type class uint8

const (
	endToken    class = iota
	symbolToken       // an operator, a bracket, a comma, or a keyword in upper case
	nameToken
	stringToken
	numberToken
)

type token struct {
	class  class
	text   string
	offset int
}

func (t token) String() string {
	switch t.class {
	case endToken:
		return "the end"
	case stringToken:
		return "a string"
	}
	return fmt.Sprintf("%.40q", t.text)
}

var (
	keywords = []string{"AND", "OR", "NOT", "BETWEEN", "IN", "LIKE", "ESCAPE", "IS", "NULL", "TRUE", "FALSE"}
	symbols  = []string{"<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "(", ")", ","}
)

// A lexer holds the current token. After a mistake it keeps the first error and is at the end.
type lexer struct {
	source string
	at     int
	token  token
	err    *Error
}

func (l *lexer) fail(offset int, format string, args ...any) {
	if l.err == nil {
		l.err = &Error{utf8.RuneCountInString(l.source[:offset]) + 1, fmt.Sprintf(format, args...)}
	}
	l.at, l.token = len(l.source), token{offset: len(l.source)}
}

func startsName(r rune) bool { return unicode.IsLetter(r) || r == '_' || unicode.Is(unicode.Sc, r) }
func continuesName(r rune) bool {
	return startsName(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func (l *lexer) advance() {
	rest := strings.TrimLeftFunc(l.source[l.at:], unicode.IsSpace)
	l.at = len(l.source) - len(rest)
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		l.take(endToken, 0)
	case first == '\'':
		l.quoted(stringToken, rest)
	case first == '"':
		l.quoted(nameToken, rest)
	case isDigit(rest[0]), len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		l.take(numberToken, numberLength(rest))
	case startsName(first):
		l.take(nameToken, len(rest)-len(strings.TrimLeftFunc(rest, continuesName)))
		// The lengths must agree, or "ıs", whose upper case is "IS", would be a keyword.
		if upper := strings.ToUpper(l.token.text); len(upper) == len(l.token.text) && slices.Contains(keywords, upper) {
			l.token.class, l.token.text = symbolToken, upper
		}
	case strings.HasPrefix(rest, "=="):
		l.fail(l.at, `write "=", not "=="`)
	case strings.HasPrefix(rest, "!="):
		l.fail(l.at, `write "<>", not "!="`)
	default:
		if i := slices.IndexFunc(symbols, func(s string) bool { return strings.HasPrefix(rest, s) }); i >= 0 {
			l.take(symbolToken, len(symbols[i]))
		} else {
			l.fail(l.at, "the character %q has no meaning here", first)
		}
	}
}

func (l *lexer) take(c class, length int) {
	l.token = token{c, l.source[l.at : l.at+length], l.at}
	l.at += length
}

// quoted reads up to the closing quote. Two quotes in a row stand for one.
func (l *lexer) quoted(c class, rest string) {
	quote := rest[:1]
	for i := 1; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], quote+quote) {
			i++
		} else if rest[i] == rest[0] {
			l.take(c, i+1)
			l.token.text = strings.ReplaceAll(rest[1:i], quote+quote, quote)
			return
		}
	}
	l.fail(l.at, "this quote is never closed")
}

// numberLength takes all that could belong to a number, so that "1abc" is one mistake and not two tokens.
func numberLength(rest string) int {
	hex := len(rest) > 1 && rest[1]|0x20 == 'x'
	for i := 1; i < len(rest); i++ {
		c := rest[i]
		signsExponent := (c == '+' || c == '-') && rest[i-1]|0x20 == 'e' && !hex
		if !isDigit(c) && c != '.' && (c|0x20 < 'a' || c|0x20 > 'z') && !signsExponent {
			return i
		}
	}
	return len(rest)
}
