package admin

import "time"

// A Setting applies to the addresses whose names fit Match, in which "*" is one
// word and "#" any number. For each field, the most specific Setting that is
// not zero there wins.
type Setting struct {
	Match string `json:"match"`
	// MaxSize, in bytes, and MaxMessages are hard limits on what each queue of
	// the address holds.
	MaxSize     int64 `json:"maxSize,omitempty"`
	MaxMessages int64 `json:"maxMessages,omitempty"`
	// WhenFull is "block" (the default), "fail", "drop-oldest" or "drop-newest".
	WhenFull string `json:"whenFull,omitempty"`
	// ExpiryAddress is the queue that takes expired messages. They are dropped
	// by default, or if it is "-".
	ExpiryAddress string `json:"expiryAddress,omitempty"`
	// LastValue keeps only the newest waiting message for each value of the property _AMQ_LVQ_NAME.
	LastValue *bool `json:"lastValue,omitempty"`
	// AutoCreate, which is on by default, creates a name on first use.
	AutoCreate *bool `json:"autoCreate,omitempty"`
	// Clustered, which is on by default, has the members of a cluster share the address and its queues.
	Clustered *bool `json:"clustered,omitempty"`
	// AutoDeleteAfter is how long a queue or topic lasts with no messages, links
	// or subscriptions: an hour by default, and for ever if [Unlimited].
	AutoDeleteAfter time.Duration `json:"autoDeleteAfter,omitempty"`

	// MaxDeliveries is how many deliveries of a message may fail before it is
	// dead-lettered: 10 by default, at most 65,535, or [Unlimited].
	MaxDeliveries int64 `json:"maxDeliveries,omitempty"`
	// DeadLetterAddress is the queue that takes dead letters: "DLQ" by default.
	DeadLetterAddress string `json:"deadLetterAddress,omitempty"`
	// RedeliveryDelay is the wait after a first failed delivery: [None] by default.
	RedeliveryDelay time.Duration `json:"redeliveryDelay,omitempty"`
	// RedeliveryMultiplier, from 1 (the default) to 1000, lengthens the wait with each further failure.
	RedeliveryMultiplier float64 `json:"redeliveryMultiplier,omitempty"`
	// MaxRedeliveryDelay is the longest wait: ten times the first by default, or [Unlimited].
	MaxRedeliveryDelay time.Duration `json:"maxRedeliveryDelay,omitempty"`
	// RedeliveryJitter, up to 1, is the part by which a wait may vary either way: [None] by default.
	RedeliveryJitter float64 `json:"redeliveryJitter,omitempty"`
	// DuplicateWindow is how many values of the property _AMQ_DUPL_ID the address
	// remembers: 20,000 by default, at most 1,000,000, or [None].
	DuplicateWindow int64 `json:"duplicateWindow,omitempty"`
	// AckTimeout is how long a consumer may hold messages and settle none: [None] by default.
	AckTimeout time.Duration `json:"ackTimeout,omitempty"`
	// WhenAckOverdue is "report" (the default), which logs a warning, or "disconnect".
	WhenAckOverdue string `json:"whenAckOverdue,omitempty"`
	// A queue is reported when it holds AlertDepth messages, or when its first
	// has waited for AlertAge. Both are [None] by default.
	AlertDepth int64         `json:"alertDepth,omitempty"`
	AlertAge   time.Duration `json:"alertAge,omitempty"`
	// Trace, which is on by default, keeps the address's messages in the history. TraceLog
	// also writes to the trace log those that match TraceLogFilter, or all if that is empty.
	Trace          *bool  `json:"trace,omitempty"`
	TraceLog       *bool  `json:"traceLog,omitempty"`
	TraceLogFilter string `json:"traceLogFilter,omitempty"`
}

// Since 0 means "not given", these stand for a value that is given as nothing.
const (
	// Unlimited lets a [Setting] lift the limit that a less specific one sets.
	Unlimited = -1
	// None turns off a delay, a jitter, a duplicate window or a time-out.
	None = -1
)
