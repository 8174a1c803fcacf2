// Package check judges a broker by what its clients send, see and are told.
//
// It shares no code with the broker. Each rule fires only on proof: where a
// fault leaves two explanations, the innocent one is believed.
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The names of the checks.
const (
	Lost       = "lost"
	Invented   = "invented"
	Altered    = "altered"
	Returned   = "returned-after-ack"
	Unmarked   = "repeat-not-marked"
	Reordered  = "reordered"
	RuleBroken = "rule-broken"
	Duplicated = "duplicated"
	Atomicity  = "not-atomic"
	Outcome    = "wrong-outcome"
	Recovery   = "xa-recovery"
	DeadLetter = "dead-letter"
	Miscounted = "wrong-redelivery"
	Window     = "window-exceeded"
	HardLimit  = "limit-exceeded"
	Memory     = "memory-exceeded"
	Unfair     = "unfair"
	CreditLeak = "credit-not-conserved"
	DiskLeak   = "disk-not-reclaimed"
	Protocol   = "protocol-broken"
	Catalogue  = "wrong-catalogue"
	Paused     = "pause-ignored"
	Forbidden  = "not-permitted"
	Count      = "wrong-count"
	Shadowed   = "wrong-shadow"
	Tapped     = "wrong-tap"
	Story      = "wrong-story"
	Diagnosis  = "wrong-diagnosis"
	Retried    = "wrong-retry"
	Leader     = "wrong-leader"
	Orphaned   = "held-by-nobody"
	Restless   = "moved-too-often"
	Undrained  = "not-drained"
	Stuck      = "stuck"
	Unexpected = "unexpected-failure"
	Expected   = "expectation"
)

// DeadLetters is the queue that takes them, unless a setting names another.
const DeadLetters = "DLQ"

// OverheadBytes is what the manual says a message costs beyond its size.
const OverheadBytes = 256

const never = time.Duration(1<<63 - 1)

// A Reporter takes a violation. Message is the one that it is about, or 0.
type Reporter func(check string, message int64, detail string)

// A Limit is a setting of the broker's. Zero sets nothing, and a negative number lifts the limit.
type Limit struct {
	Match           string
	Messages, Bytes int64
	Drops           bool
	// LastValue turns last values on, and EveryValue off.
	LastValue, EveryValue bool
	ExpiryQueue           string
	DuplicateWindow       int64
	Redelivery
}

// Config is what a [Ledger] knows of its broker and its world.
type Config struct {
	MemoryBytes int64
	Limits      []Limit
	Now         func() time.Duration
	Report      Reporter
}

// A Ledger is all that the clients of one broker know.
type Ledger struct {
	Config
	messages map[int64]*Message
	sent     []*Message
	strays   int

	topics map[string]bool
	named  map[string]*queue
	queues []*queue // in order of first use; a subscription leaves when it ends
	ended  []*queue

	leaks     []*leak
	purges    []*Purge              // of this run
	values    map[string][]*Message // by key, those that may be the last
	movedKeys map[string]bool

	branches          []*Transaction // whose prepare has been asked for
	panics, deletions int
	purged            bool // an operator has ordered that, or a deletion, in this run

	catalogue
	definitions
	changes []*Change
	shadows map[string]*fact[Shadow]
	taps    []*Tap // of this run

	producers []*Producer
	run       int // counts the broker's starts
	// ends has, for each earlier run, when the next began.
	ends []time.Duration
	// calmSince is when the last fault will have had its effects, or never while one lasts.
	calmSince time.Duration
	// returning is as a queue's, for all of them.
	returning time.Duration
	// noticePeriod is the longest that the broker takes to act on a lost consumer or a failed actor.
	noticePeriod time.Duration
	overdraft    overdraft
	jumped       bool // the broker's calendar has
	// owed counts the copies that a consumer has yet to acknowledge.
	owed int
}

// A queue is a plain queue or a subscription.
type queue struct {
	name    string
	pattern string // empty for a plain queue
	durable bool
	ended   bool
	links   int // that have named it and were not refused
	// members are the further queues of an anycast address, all of which it stands for.
	members []string
	// When it was first asked for, and when it was first known to exist.
	asked, exists time.Duration
	// Until these times, messages may have gone back to their places: any, and unseen ones.
	returning, releasing time.Duration
	closers              int // consumers that are closing, and so may return some at any moment

	// It has had opened consumers, the last in the run consumedIn, and has consumers now.
	opened, consumedIn, consumers int
	closed                        int // of opened, in good order

	filter                        string // a subscription's
	everExclusive, everPresettled bool
	groups, values                map[string]*Sighting // the last of each

	held   map[string]*amount // by address
	copies []*messageCopy
}

type amount struct{ messages, bytes int64 }

// NewLedger returns an empty ledger.
func NewLedger(config Config) *Ledger {
	return &Ledger{Config: config, noticePeriod: time.Minute, returning: -1, messages: map[int64]*Message{}, topics: map[string]bool{}, named: map[string]*queue{}, values: map[string][]*Message{}, movedKeys: map[string]bool{}}
}

func (l *Ledger) violate(check string, m *Message, format string, args ...any) {
	l.Report(check, m.ID, fmt.Sprintf("%v ", m)+fmt.Sprintf(format, args...))
}

// resolve reads a destination as the manual describes it. The queue is nil for a whole topic.
func (l *Ledger) resolve(destination string) (address string, q *queue) {
	name, isTopic := strings.CutPrefix(strings.TrimPrefix(destination, "queue://"), "topic://")
	address, name, qualified := strings.Cut(name, "::")
	if !qualified {
		name = address
	}
	if q = l.named[name]; q != nil {
		if q.pattern == "" {
			return q.name, q
		}
		return q.pattern, q
	}
	if isTopic || l.topics[address] || name != address || strings.ContainsAny(address, "*#") {
		if l.topics[address] = true; qualified {
			return address, l.addQueue(name, address, true)
		}
		return address, nil
	}
	return address, l.addQueue(name, "", true)
}

func (l *Ledger) addQueue(name, pattern string, durable bool) *queue {
	q := &queue{name: name, pattern: pattern, durable: durable, asked: l.Now(), exists: never, returning: -1, releasing: -1, held: map[string]*amount{}}
	if l.queues = append(l.queues, q); durable {
		l.named[name] = q
	}
	return q
}

// refused forgets a queue that only refused links have named.
func (l *Ledger) refused(q *queue) {
	if q == nil {
		return
	}
	if q.links--; q.links == 0 && q.durable {
		l.queues = slices.DeleteFunc(l.queues, func(other *queue) bool { return other == q })
		delete(l.named, q.name)
	}
}

func fits(pattern, name string) bool {
	return wordsFit(strings.Split(pattern, "."), strings.Split(name, "."))
}

func wordsFit(pattern, name []string) bool {
	if len(pattern) == 0 {
		return len(name) == 0
	}
	if pattern[0] == "#" {
		return wordsFit(pattern[1:], name) || len(name) > 0 && wordsFit(pattern, name[1:])
	}
	return len(name) > 0 && (pattern[0] == "*" || pattern[0] == name[0]) && wordsFit(pattern[1:], name[1:])
}

// Sources names every durable queue that may hold something, as a consumer would.
func (l *Ledger) Sources() (sources []string) {
	for _, q := range l.queues {
		if q.durable && q.pattern != "" {
			sources = append(sources, q.pattern+"::"+q.name)
		} else if q.durable {
			sources = append(sources, q.name)
		}
		for _, member := range q.members {
			sources = append(sources, q.name+"::"+member)
		}
	}
	if l.named[DeadLetters] == nil && (l.strays > 0 || slices.ContainsFunc(l.sent, func(m *Message) bool { return m.suspect || slices.ContainsFunc(m.copies, l.mayDie) })) {
		sources = append(sources, DeadLetters)
	}
	for _, limit := range l.Limits {
		for _, name := range []string{limit.ExpiryQueue, limit.DeadLetterQueue} {
			if name != "" && name != "-" && l.named[name] == nil && !l.topics[name] {
				sources = append(sources, name)
			}
		}
	}
	return sources
}

// Troubled notes a fault that lasts until [Ledger.Calm].
func (l *Ledger) Troubled() { l.calmSince, l.returning = never, never }

// Calm notes that the last fault has passed. It may have cost a consumer its
// connection, and the broker may know that before the consumer does.
func (l *Ledger) Calm() {
	l.calmSince = l.Now() + l.noticePeriod
	l.returning = l.calmSince
}

// IsCalm reports whether the last fault has had all its effects.
func (l *Ledger) IsCalm() bool { return l.calmSince <= l.Now() }

// Panicked notes that an actor has failed, which may return any message to its place.
func (l *Ledger) Panicked() {
	l.panics++
	for _, q := range l.queues {
		q.releasing = max(q.releasing, l.Now()+l.noticePeriod)
	}
}

// Down notes that the broker has stopped, or is about to. All that is not durable may be gone.
func (l *Ledger) Down() {
	for _, p := range l.purges {
		p.end()
	}
	l.purges = nil
	for _, p := range l.producers {
		p.stale = true
	}
	for _, m := range l.sent {
		for _, c := range m.copies {
			if !m.Durable || !l.outlastsRun(c.queue) {
				l.excuse(c)
			}
		}
	}
}

// Up notes that the broker has started. No consumer of its last run can return anything now.
func (l *Ledger) Up() {
	l.overdraft.starting = true
	for _, c := range l.changes {
		c.End()
	}
	l.forgetVolatile()
	l.forgetVolatileShadows()
	l.taps, l.purged = nil, false
	l.ends = append(l.ends, l.Now())
	if l.run++; l.returning != never {
		l.returning = -1
	}
	for _, q := range l.queues {
		q.returning, q.releasing, q.closers, q.consumers = -1, -1, 0, 0
	}
}

// Owed is how many deliveries of confirmed messages have yet to be acknowledged.
func (l *Ledger) Owed() int { return l.owed }

// OwedInPlace leaves out of [Ledger.Owed] what may first have to move to another queue, or waits for a transaction.
func (l *Ledger) OwedInPlace() (count int) {
	for _, m := range l.sent {
		for _, c := range m.copies {
			if c.owed && m.TTL == 0 && !l.mayHaveLeft(c) {
				count++
			}
		}
	}
	return count
}

// Busy reports whether a message is on its way to being confirmed.
func (l *Ledger) Busy() bool {
	return slices.ContainsFunc(l.producers, func(p *Producer) bool { return !p.stale && p.sent.messages > 0 })
}

// IsPlain reports whether name is a queue that exists and belongs to no topic.
func (l *Ledger) IsPlain(name string) bool {
	q := l.named[name]
	return q != nil && q.pattern == "" && q.exists != never
}

// Finish reports what has never been consumed, or shown to a tap.
func (l *Ledger) Finish() {
	for _, m := range l.sent {
		l.checkTaps(m)
		for _, c := range m.copies {
			switch {
			case !c.owed || l.blameTransaction(c) || l.blameChange(c):
			case m.confirmed == never && m.tx == nil:
				l.violate(Atomicity, m, "was delivered by one of its queues, and is missing from %q", c.queue.name)
			case c.sightings == nil:
				l.violate(Lost, m, "was confirmed, and %q never delivered it", c.queue.name)
			default:
				l.violate(Lost, m, "was confirmed and never acknowledged, and %q no longer delivers it", c.queue.name)
			}
		}
	}
}
