package actors

import "github.com/troupemq/troupe/actors/filter"

// A subject is a message as a filter sees it. An actor keeps one and points it
// at each message in turn, which spares an allocation.
type subject struct {
	formats map[Format]PropertyReader
	message *Message
}

func (s *subject) of(m *Message) *subject {
	s.message = m
	return s
}

// Property implements [filter.Properties].
func (s *subject) Property(name string) filter.Value {
	m := s.message
	switch name {
	case "JMSPriority":
		return filter.Int(int64(m.Priority()))
	case "JMSTimestamp":
		return filter.Int(m.TimeMillis)
	case "JMSExpiration":
		return filter.Int(m.expiresMillis())
	case "JMSDeliveryMode":
		if m.Durable {
			return filter.String("PERSISTENT")
		}
		return filter.String("NON_PERSISTENT")
	}
	if read := s.formats[m.Format]; read != nil {
		return read(m.Head, name)
	}
	return filter.Value{}
}
