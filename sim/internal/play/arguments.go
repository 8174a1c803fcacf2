package play

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/script"
)

// Bounds that keep a script from asking for more than a run can hold.
const (
	maxCount     = 1_000_000
	maxSizeBytes = 256 << 20
	// maxSentBytes is for a whole script, since the checkers keep every body.
	maxSentBytes = 4 << 30
	maxDuration  = 100 * 365 * 24 * time.Hour
	// maxAdvance is for a whole script too. Heartbeats make even idle time cost events.
	maxAdvance = 31 * 24 * time.Hour
)

// arguments hands a word the tokens of its step. After a mistake it returns
// zeros and keeps the first problem, so a word need not check as it reads.
type arguments struct {
	*cast
	word    *Word
	step    script.Step
	left    []script.Token
	options []string // that the word has asked for
	claims  []claim  // of its destination
	at      int      // the index of the broker that it concerns
	line    int
	problem string
}

var (
	endsInNumber = regexp.MustCompile(`(^-?|\.\.)[0-9.]+$`)
	isUnit       = regexp.MustCompile(`^(?i:[kmg]i?b?|b|[nuµm]?s|h)(\.\..+)?$`)
)

// joinUnits returns the step's tokens with "10 MB" or "5 ms" as one.
func joinUnits(word *Word, tokens []script.Token) (joined []script.Token) {
	// Elsewhere, an argument that looks like a number or a unit is a name.
	_, usage, _ := strings.Cut(word.Usage, " ")
	measures := usage == "TIME" || usage == "SIZE" || strings.HasPrefix(usage, "[-]TIME")
	for _, t := range tokens {
		if n := len(joined); n > 0 && t.Key == "" && !t.Quoted && isUnit.MatchString(t.Text) {
			if last := &joined[n-1]; (measures || last.Key != "") && endsInNumber.MatchString(last.Text) {
				last.Text += t.Text
				continue
			}
		}
		joined = append(joined, t)
	}
	return joined
}

func (a *arguments) fail(format string, args ...any) {
	if a.problem == "" {
		a.problem = a.word.Name + ": " + fmt.Sprintf(format, args...)
	}
}

func (a *arguments) remove(match func(script.Token) bool) (script.Token, bool) {
	i := slices.IndexFunc(a.left, match)
	if i < 0 {
		return script.Token{}, false
	}
	token := a.left[i]
	a.left = slices.Delete(a.left, i, i+1)
	return token, true
}

// optional returns the next argument, or fallback.
func (a *arguments) optional(fallback string) string {
	if token, ok := a.remove(func(t script.Token) bool { return t.Key == "" }); ok {
		return token.Text
	}
	return fallback
}

// quoted returns the next argument, if any. Without quotes, it may be a mistyped flag.
func (a *arguments) quoted(what string) string {
	token, ok := a.remove(func(t script.Token) bool { return t.Key == "" })
	if nearest := suggest(token.Text, a.options); ok && !token.Quoted {
		a.fail("%s goes in quotes, as in %.40q%s", what, token.Text, nearest)
	}
	return token.Text
}

func (a *arguments) required(what string) string {
	token, ok := a.remove(func(t script.Token) bool { return t.Key == "" })
	if !ok {
		a.fail("%s is missing; write %s", what, a.word.Usage)
	}
	return token.Text
}

// flag must be asked for before the optional arguments.
func (a *arguments) flag(name string) bool {
	a.options = append(a.options, name)
	_, ok := a.remove(func(t script.Token) bool { return t == script.Token{Text: name} })
	return ok
}

func (a *arguments) text(key, fallback string) string {
	a.options = append(a.options, key)
	token, ok := a.remove(func(t script.Token) bool { return t.Key == key })
	if !ok {
		return fallback
	}
	if token.Text == "" {
		a.fail("%s= needs a value", key)
	}
	return token.Text
}

func (a *arguments) choice(key string, choices ...string) string {
	return a.oneOf(key, a.text(key, choices[0]), choices)
}

func (a *arguments) oneOf(what, value string, known []string) string {
	switch {
	case slices.Contains(known, value):
	case len(known) == 0:
		a.fail("there is no %s %.40q, since no step before this one has introduced any", what, value)
	default:
		a.fail("unknown %s %.40q; use one of %s", what, value, strings.Join(known, ", "))
	}
	return value
}

func (a *arguments) count(key string, fallback int) int {
	return a.parseCount(key, a.text(key, strconv.Itoa(fallback)), maxCount)
}

func (a *arguments) percent(key string) int {
	return a.parseCount(key, strings.TrimSuffix(a.text(key, "0"), "%"), 100)
}

func (a *arguments) parseCount(what, text string, most int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		a.fail("%s must be a whole number from 0 to %d, not %.40q", what, most, text)
		return 0
	}
	return n
}

func (a *arguments) bytes(key string, fallback int64) int64 {
	return a.parseBytes(key, a.text(key, strconv.FormatInt(fallback, 10)))
}

func (a *arguments) parseBytes(what, text string) int64 {
	if text == "0" {
		return 0
	}
	n, err := config.ParseSize(text)
	if err != nil || n > maxSizeBytes {
		a.fail("%s must be a size of up to 256MiB, such as 512 or 64KiB, not %.40q", what, text)
		return 0
	}
	return n
}

func (a *arguments) span(key, fallback string) span {
	least, most, isRange := strings.Cut(a.text(key, fallback), "..")
	if !isRange {
		most = least
	}
	s := span{a.parseBytes(key, least), a.parseBytes(key, most)}
	if s.least > s.most {
		a.fail("%s must go from the smaller size to the larger", key)
	}
	return s
}

func (a *arguments) duration(key string, fallback time.Duration) time.Duration {
	return a.parseDuration(key, a.text(key, fallback.String()))
}

func (a *arguments) parseDuration(what, text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > maxDuration {
		a.fail("%s must be a time such as 250us, 10ms or 1h, not %.40q", what, text)
		return 0
	}
	return d
}

// slowestDelay keeps even the longest draw within reach of the final drain.
const slowestDelay = time.Second

func (a *arguments) parseDelay(what, text string) time.Duration {
	d := a.parseDuration(what, text)
	if d > slowestDelay {
		a.fail("%s may be %v at most: it is a typical delay, and is now and then fifty times as long", what, slowestDelay)
	}
	return d
}

// sends counts a step's messages against the script's bound.
func (a *arguments) sends(count int, sizeBytes int64) {
	if a.sentBytes += int64(count) * (sizeBytes + check.OverheadBytes); a.sentBytes > maxSentBytes {
		a.fail("a script may send 4GiB at most; lower count or size")
	}
}

// broker returns the index of the broker that at= names, or else of the first.
func (a *arguments) broker() int {
	a.at = slices.Index(a.brokers, a.oneOf("broker", a.text("at", a.brokers[0]), a.brokers))
	return a.at
}

func (a *arguments) machines() []string { return slices.Concat(a.brokers, a.nodes, a.clients) }

// introduce adds a name, which nothing else may have.
func (a *arguments) introduce(list *[]string, name string) {
	if slices.Contains(slices.Concat(a.machines(), a.producers, a.consumers, a.workers, a.senders, a.receivers), name) {
		a.fail("the name %.40q is taken", name)
	} else if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ':' || r == ' ' || !unicode.IsPrint(r) }) {
		a.fail("%.40q is not a name: it must be one word with no colon", name)
	}
	*list = append(*list, name)
}

func (a *arguments) rejectRest() {
	if len(a.left) == 0 {
		return
	}
	switch extra := a.left[0]; {
	case slices.Contains(a.options, extra.Key) && !slices.ContainsFunc(a.step.Tokens, func(t script.Token) bool { return t.Key == extra.Key && t != extra }):
		a.fail("%.60v is repeated, or takes no value; write %s", extra, a.word.Usage)
	case slices.Contains(a.options, extra.Key):
		a.fail("%s= is given twice", extra.Key)
	case extra.Key == "at" && slices.Contains(a.options, "as"):
		a.fail("a client talks to one broker; write \"client NAME at=%.40s\" above, and as=NAME here", extra.Text)
	case extra.Key != "":
		a.fail("unknown option %.40q%s", extra.Key, cmp.Or(suggest(extra.Key, a.options), "; write "+a.word.Usage))
	default:
		a.fail("%.60v is one argument too many; write %s", extra, a.word.Usage)
	}
}

// Results that stand for more than one text.
const (
	anyBody   = `"BODY" [redelivered|first]`
	anyNumber = "N|LEAST..MOST"
)

func (a *arguments) expectation() func(string) bool {
	want, results := a.step.Expect, a.word.Results
	text := script.Join(want)
	switch {
	case len(results) == 0:
		a.fail("this step has no result to expect")
	case slices.Contains(results, anyNumber):
		least, most, isRange := strings.Cut(text, "..")
		if !isRange {
			most = least
		}
		low, high := a.parseCount("the expectation", least, maxCount), a.parseCount("the expectation", most, maxCount)
		if low > high {
			a.fail("the expectation must go from the smaller number to the larger")
		}
		return func(result string) bool {
			n, err := strconv.Atoi(result)
			return err == nil && low <= n && n <= high
		}
	case slices.Contains(results, anyBody) && want[0].Quoted && want[0].Key == "":
		if mark := script.Join(want[1:]); mark != "" && mark != "redelivered" && mark != "first" {
			a.fail("after a body comes redelivered, first or nothing, not %.40s", mark)
		}
		return func(result string) bool {
			return result == text || len(want) == 1 && strings.HasPrefix(result, text+" ")
		}
	case !slices.Contains(results, text):
		a.fail("the result is never %.60s; expect one of %s", text, strings.Join(results, ", "))
	}
	return func(result string) bool { return result == text }
}
