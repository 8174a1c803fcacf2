package actors

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
)

// A Setting applies to the addresses whose names fit Match. For each field, the
// most specific Setting that gives a value wins; among equals, the last.
// Zero gives no value, and a negative one lifts the limit.
type Setting struct {
	Match string
	// MaxSizeBytes and MaxMessages are hard limits on what each of an address's
	// queues holds from it, delivered but unsettled messages included.
	MaxSizeBytes, MaxMessages int64
	WhenFull                  WhenFull
	// ExpiryAddress is the queue that takes expired messages. [NoAddress] drops them.
	ExpiryAddress string
	// LastValue keeps only the newest waiting message for each [Rules.LastValueKey].
	LastValue *bool
	// AutoCreate, which is on by default, creates a name on first use.
	AutoCreate *bool
	// AutoDeleteAfter is how long a plain queue or a topic lasts with no
	// messages, links or subscriptions: an hour by default.
	AutoDeleteAfter time.Duration

	// MaxDeliveries is how many may fail before a message is dead-lettered: 10 by default.
	MaxDeliveries int64
	// DeadLetterAddress is the queue that takes it: [DeadLetterQueue] by default.
	DeadLetterAddress string
	// RedeliveryDelay follows the first failure, and grows by RedeliveryMultiplier,
	// 1 by default, with each further one, up to MaxRedeliveryDelay, by default ten
	// times the first. RedeliveryJitter, up to 1, is the part by which each may vary either way.
	RedeliveryDelay, MaxRedeliveryDelay    time.Duration
	RedeliveryMultiplier, RedeliveryJitter float64
	// DuplicateWindow is how many duplicate keys the address remembers: 20,000 by
	// default, and at most [MaxDuplicateWindow]. -1 is none.
	DuplicateWindow int64
	// AckTimeout is how long a consumer may hold messages and settle none. There is no limit by default.
	AckTimeout     time.Duration
	WhenAckOverdue WhenAckOverdue
	// A queue is reported when it holds AlertDepth messages, or one has waited for AlertAge. Neither is by default.
	AlertDepth int64
	AlertAge   time.Duration

	// Trace, which is on by default, tells the [Tracer] of the address's messages. TraceLog
	// has those logged too that match TraceLogFilter, or all if that is empty.
	Trace, TraceLog *bool  `json:",omitempty"`
	TraceLogFilter  string `json:",omitempty"`

	// Clustered, which is on by default, has the members of a cluster share the address and its queues.
	Clustered *bool `json:",omitempty"`

	// Place keeps the order of the stored ones in the journal. It is 0 everywhere else.
	Place int `json:",omitempty"`
}

// MaxDuplicateWindow keeps one address's keys within about 60 MiB.
const MaxDuplicateWindow = 1_000_000

// WhenAckOverdue says what becomes of a consumer that passes its AckTimeout.
type WhenAckOverdue string

// The policies. Report, which logs a warning, is the default.
const (
	Report     WhenAckOverdue = "report"
	Disconnect WhenAckOverdue = "disconnect"
)

// NoAddress lets a [Setting] lift the ExpiryAddress that a less specific one gives.
const NoAddress = "-"

// WhenFull says what becomes of a message that a hard limit has no room for.
type WhenFull string

// The policies. Block is the default.
const (
	Block      WhenFull = "block"
	Fail       WhenFull = "fail"
	DropOldest WhenFull = "drop-oldest"
	DropNewest WhenFull = "drop-newest"
)

// Check reports what is wrong with s, if anything.
func (s Setting) Check() error {
	switch {
	case min(s.MaxSizeBytes, s.MaxMessages, s.MaxDeliveries, s.DuplicateWindow, s.AlertDepth) < -1,
		min(s.AutoDeleteAfter, s.RedeliveryDelay, s.MaxRedeliveryDelay, s.AckTimeout, s.AlertAge) < -1:
		return fault.New(fault.InvalidValue, "a limit or a time cannot be negative")
	case s.MaxDeliveries > math.MaxUint16:
		return fault.New(fault.InvalidValue, "max_deliveries can be at most %d, or unlimited", math.MaxUint16)
	case s.DuplicateWindow > MaxDuplicateWindow:
		return fault.New(fault.InvalidValue, "duplicate_window can be at most %d", MaxDuplicateWindow)
	case s.RedeliveryMultiplier != 0 && !(s.RedeliveryMultiplier >= 1 && s.RedeliveryMultiplier <= 1000):
		return fault.New(fault.InvalidValue, "redelivery_multiplier must be from 1 to 1000")
	case s.RedeliveryJitter != -1 && !(s.RedeliveryJitter >= 0 && s.RedeliveryJitter <= 1):
		return fault.New(fault.InvalidValue, "redelivery_jitter must be from 0 to 1")
	case !slices.Contains([]WhenAckOverdue{"", Report, Disconnect}, s.WhenAckOverdue):
		return fault.New(fault.InvalidValue, "when an ack is overdue, the broker can report or disconnect, but not %.40q", s.WhenAckOverdue)
	case s.DeadLetterAddress != "" && (!isPlainName(s.DeadLetterAddress) || s.DeadLetterAddress == NoAddress):
		return fault.New(fault.InvalidName, "the dead letter address %.80q must be the bare name of a queue", s.DeadLetterAddress)
	case !slices.Contains([]WhenFull{"", Block, Fail, DropOldest, DropNewest}, s.WhenFull):
		return fault.New(fault.InvalidValue, "when full, a queue can block, fail, drop-oldest or drop-newest, but not %.40q", s.WhenFull)
	case s.ExpiryAddress != "" && !isPlainName(s.ExpiryAddress):
		return fault.New(fault.InvalidName, "the expiry address %.80q must be the bare name of a queue", s.ExpiryAddress)
	}
	if _, err := filter.Compile(s.TraceLogFilter); err != nil {
		return fault.New(fault.InvalidFilter, "trace_log_filter: %v", err)
	}
	return CheckPattern(s.Match)
}

func isPlainName(name string) bool {
	return nameProblem(name) == "" && !isPattern(name) && !isTemporary(name) && !isBuiltIn(name)
}

// An amount is a number of messages and the sum of their sizes.
type amount struct{ messages, sizeBytes int64 }

var unlimited = amount{math.MaxInt64, math.MaxInt64}

// plus adds one message.
func (a amount) plus(sizeBytes int64) amount { return amount{a.messages + 1, a.sizeBytes + sizeBytes} }

func (a amount) with(b amount) amount {
	return amount{a.messages + b.messages, a.sizeBytes + b.sizeBytes}
}
func (a amount) less(b amount) amount {
	return amount{a.messages - b.messages, a.sizeBytes - b.sizeBytes}
}

func (a amount) within(limit amount) bool {
	return a.messages <= limit.messages && a.sizeBytes <= limit.sizeBytes
}

// settings are in order from the least specific to the most.
type settings []Setting

func newSettings(list []Setting) settings {
	sorted := slices.Clone(list)
	slices.SortStableFunc(sorted, func(a, b Setting) int {
		aWords, aStars, aHashes := countWords(a.Match)
		bWords, bStars, bHashes := countWords(b.Match)
		return cmp.Or(aWords-bWords, aStars-bStars, bHashes-aHashes)
	})
	return sorted
}

func (s settings) haveLastValues() bool {
	return slices.ContainsFunc(s, func(setting Setting) bool { return setting.LastValue != nil && *setting.LastValue })
}

// clusters reports whether the members of a cluster share an address, or the subscriptions to a pattern.
func (s settings) clusters(address string) bool {
	for _, setting := range slices.Backward(s) {
		if setting.Clustered != nil && matches(setting.Match, address) {
			return *setting.Clustered && !isTemporary(address) && !isBuiltIn(address)
		}
	}
	return !isTemporary(address) && !isBuiltIn(address)
}

// reserves reports whether messages may have to move to name, which must then be free for a plain queue.
func (s settings) reserves(name string) bool {
	return name == DeadLetterQueue ||
		name != NoAddress && slices.ContainsFunc(s, func(s Setting) bool { return s.ExpiryAddress == name || s.DeadLetterAddress == name })
}

// Bounds are what the settings hold each queue of an address to. 0 is none.
type Bounds struct {
	MaxSizeBytes, MaxMessages, AlertDepth int64
	AlertAge                              time.Duration
	WhenFull                              WhenFull
	DeadLetterAddress, ExpiryAddress      string
}

// TakesDeadLetters reports whether dead or expired messages may move to the queue of that name.
func (d *Definitions) TakesDeadLetters(name string) bool {
	return name != "" && d.settings.reserves(name)
}

// BoundsOf takes time in proportion to the number of settings.
func (d *Definitions) BoundsOf(address string) Bounds {
	p := d.settings.policy(address)
	return Bounds{
		p.limit.sizeBytes % math.MaxInt64, p.limit.messages % math.MaxInt64, max(p.alertDepth, 0), max(p.alertAge, 0),
		p.whenFull, p.deadLetterAddress, p.expiryAddress,
	}
}

func countWords(pattern string) (plain, stars, hashes int) {
	stars, hashes = strings.Count(pattern, "*"), strings.Count(pattern, "#")
	return strings.Count(pattern, ".") + 1 - stars - hashes, stars, hashes
}

// A policy is the settings of one address.
type policy struct {
	limit           amount // for each of its queues
	whenFull        WhenFull
	expiryAddress   string // empty for none
	lastValue       bool
	autoCreate      bool
	clustered       bool
	trace, traceLog bool
	traceLogFilter  string
	deleteAfter     time.Duration // never, unless above 0

	maxDeliveries                          int64  // no limit, unless above 0
	deadLetterAddress                      string // empty only for that queue's own messages
	redeliveryDelay, maxRedeliveryDelay    time.Duration
	redeliveryMultiplier, redeliveryJitter float64
	duplicateWindow                        int64
	ackTimeout                             time.Duration
	whenAckOverdue                         WhenAckOverdue
	alertDepth                             int64
	alertAge                               time.Duration
}

func (s settings) policy(address string) policy {
	p := policy{
		limit: amount{-1, -1}, whenFull: Block, autoCreate: true, trace: !isBuiltIn(address),
		maxDeliveries: 10, deadLetterAddress: DeadLetterQueue, redeliveryMultiplier: 1, duplicateWindow: 20_000, whenAckOverdue: Report,
	}
	switch address {
	case ManagementAddress:
		p.limit, s = amount{-1, maxRequestBytes}, nil
	case topicsInbox, repliesInbox:
		s = nil
	case NotificationAddress:
		p.limit, p.whenFull = amount{keptNotices, -1}, DropOldest
	}
	for _, setting := range s {
		if !matches(setting.Match, address) || address == NotificationAddress && setting.Match != address {
			continue
		}
		p.limit = amount{cmp.Or(setting.MaxMessages, p.limit.messages), cmp.Or(setting.MaxSizeBytes, p.limit.sizeBytes)}
		p.whenFull = cmp.Or(setting.WhenFull, p.whenFull)
		p.expiryAddress = cmp.Or(setting.ExpiryAddress, p.expiryAddress)
		p.lastValue = *cmp.Or(setting.LastValue, &p.lastValue)
		p.autoCreate = *cmp.Or(setting.AutoCreate, &p.autoCreate)
		p.trace, p.traceLog = *cmp.Or(setting.Trace, &p.trace), *cmp.Or(setting.TraceLog, &p.traceLog)
		p.traceLogFilter = cmp.Or(setting.TraceLogFilter, p.traceLogFilter)
		p.deleteAfter = cmp.Or(setting.AutoDeleteAfter, p.deleteAfter)
		p.maxDeliveries = cmp.Or(setting.MaxDeliveries, p.maxDeliveries)
		p.deadLetterAddress = cmp.Or(setting.DeadLetterAddress, p.deadLetterAddress)
		p.redeliveryDelay = cmp.Or(setting.RedeliveryDelay, p.redeliveryDelay)
		p.maxRedeliveryDelay = cmp.Or(setting.MaxRedeliveryDelay, p.maxRedeliveryDelay)
		p.redeliveryMultiplier = cmp.Or(setting.RedeliveryMultiplier, p.redeliveryMultiplier)
		p.redeliveryJitter = cmp.Or(setting.RedeliveryJitter, p.redeliveryJitter)
		p.duplicateWindow = cmp.Or(setting.DuplicateWindow, p.duplicateWindow)
		p.ackTimeout = cmp.Or(setting.AckTimeout, p.ackTimeout)
		p.whenAckOverdue = cmp.Or(setting.WhenAckOverdue, p.whenAckOverdue)
		p.alertDepth, p.alertAge = cmp.Or(setting.AlertDepth, p.alertDepth), cmp.Or(setting.AlertAge, p.alertAge)
	}
	p.trace, p.clustered = p.trace || p.traceLog, s.clusters(address)
	p.redeliveryJitter, p.duplicateWindow = max(p.redeliveryJitter, 0), max(p.duplicateWindow, 0)
	if p.maxRedeliveryDelay == 0 && p.redeliveryDelay < math.MaxInt64/10 {
		p.maxRedeliveryDelay = 10 * p.redeliveryDelay
	}
	if p.maxRedeliveryDelay <= 0 {
		p.maxRedeliveryDelay = math.MaxInt64
	}
	for _, limit := range []*int64{&p.limit.messages, &p.limit.sizeBytes} {
		if *limit < 0 {
			*limit = math.MaxInt64
		}
	}
	if p.deleteAfter == 0 && p.autoCreate { // Otherwise nothing could bring the name back.
		p.deleteAfter = time.Hour
	}
	if isTemporary(address) || isBuiltIn(address) {
		p.deleteAfter = 0
	}
	if p.expiryAddress == NoAddress {
		p.expiryAddress = ""
	}
	return p
}
