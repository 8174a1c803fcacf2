package clientcore

import (
	"time"

	"github.com/troupemq/troupe/wire/internal/frame"
)

// A Message is a body, its typed properties, and when it is to be delivered.
type Message struct {
	Body       []byte
	Properties map[string]any
	Transient  bool
	Priority   Priority
	// TTL and Delay count from the broker's admission of the message, and are
	// rounded up to a millisecond. 0 is never, and at once.
	TTL, Delay time.Duration

	ReplyTo, CorrelationID string
	// DuplicateID, unless empty, is sent as the property _AMQ_DUPL_ID. A delivery has both,
	// unless [Config.BareDuplicateID] is set.
	DuplicateID string
}

// Labels is what goes in the message's head beside its properties.
func (m *Message) Labels() frame.Labels {
	return frame.Labels{ReplyTo: m.ReplyTo, CorrelationID: m.CorrelationID, DuplicateID: m.DuplicateID}
}

// A Priority is a level from 0 to 9. The zero value is the default, 4.
type Priority struct{ aboveDefault int }

// PriorityOf takes any level. One that is out of range fails the send.
func PriorityOf(level int) Priority { return Priority{level - frame.DefaultPriority} }

// Level is what was given to [PriorityOf].
func (p Priority) Level() int { return p.aboveDefault + frame.DefaultPriority }
