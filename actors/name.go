package actors

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupemq/troupe/actors/fault"
)

// MaxNameBytes bounds the name of an address or a queue.
const MaxNameBytes = 255

// The syntax of a destination.
const (
	TopicPrefix = "topic://"
	queuePrefix = "queue://"
	qualifier   = "::"
)

type kind uint8

const (
	eitherKind kind = iota
	queueKind
	topicKind
)

// A destination is what a link names: [queue://|topic://]NAME[::QUEUE].
type destination struct {
	kind     kind
	name     string
	queue    string // one queue of the address name, if set
	wildcard bool   // name is a pattern
}

func parseDestination(text string) (d destination, err *fault.Error) {
	rest := text
	if after, ok := strings.CutPrefix(text, TopicPrefix); ok {
		d.kind, rest = topicKind, after
	} else if after, ok := strings.CutPrefix(text, queuePrefix); ok {
		d.kind, rest = queueKind, after
	}
	var qualified bool
	d.name, d.queue, qualified = strings.Cut(rest, qualifier)
	d.wildcard = isPattern(d.name)

	problem := nameProblem(d.name)
	switch {
	case problem != "":
	case d.wildcard && d.kind == queueKind, isPattern(d.queue):
		problem = `"*" and "#" are wildcards, which only a subscription to topics may use`
	case qualified:
		problem = nameProblem(d.queue)
	}
	if problem != "" {
		return d, fault.New(fault.InvalidName, "%.80q: %s", text, problem)
	}
	return d, nil
}

// NameIn returns the address or queue that a destination names, without its prefix or its qualifier.
func NameIn(destination string) (string, error) {
	d, err := parseDestination(destination)
	if err != nil {
		return "", err
	}
	return d.name, nil
}

// CheckPattern reports what is wrong, if anything, with a name that may hold wildcards.
func CheckPattern(pattern string) error {
	if problem := nameProblem(pattern); problem != "" {
		return fault.New(fault.InvalidName, "%.80q: %s", pattern, problem)
	}
	return nil
}

func nameProblem(name string) string {
	switch {
	case name == "":
		return "a name cannot be empty"
	case len(name) > MaxNameBytes:
		return "a name has at most 255 bytes"
	case !utf8.ValidString(name):
		return "a name must be UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "a name cannot hold control characters"
	case strings.Contains(name, ".."):
		return `a name cannot hold ".."`
	case name[0] == '/':
		return `a name cannot start with "/"`
	case strings.Contains(name, "://"):
		return `a name cannot hold "://"; only "queue://" or "topic://" may stand before one, and only to send or receive`
	case strings.Contains(name, qualifier):
		return `"::" stands only between an address and one of its queues`
	}
	for word := range strings.SplitSeq(name, ".") {
		if len(word) > 1 && isPattern(word) {
			return `"*" and "#" must stand alone between dots`
		}
	}
	return ""
}

func isBuiltIn(name string) bool {
	return name == ManagementAddress || name == NotificationAddress || isCourier(name)
}

// Matches reports whether name fits pattern.
func Matches(pattern, name string) bool { return matches(pattern, name) }

func isPattern(name string) bool { return strings.ContainsAny(name, "*#") }

// matches reports whether name fits pattern, where "*" is one word and "#" is
// any number of words, none included. A name that is itself a pattern fits only if all that it stands for does.
func matches(pattern, name string) bool {
	// w and h are where the next words start. Only the latest "#" is ever
	// retried, which keeps the work quadratic.
	w, h, afterHash, swallowed := 0, 0, -1, 0
	for h <= len(name) {
		want, have := wordAt(pattern, w), wordAt(name, h)
		switch {
		case want == "#":
			w += 2
			afterHash, swallowed = w, h
		case w <= len(pattern) && (want == "*" && have != "#" || want == have):
			w, h = w+len(want)+1, h+len(have)+1
		case afterHash >= 0:
			swallowed += len(wordAt(name, swallowed)) + 1
			w, h = afterHash, swallowed
		default:
			return false
		}
	}
	for wordAt(pattern, w) == "#" {
		w += 2
	}
	return w > len(pattern)
}

func wordAt(text string, start int) string {
	end := start
	for end < len(text) && text[end] != '.' {
		end++
	}
	return text[min(start, len(text)):min(end, len(text))]
}
