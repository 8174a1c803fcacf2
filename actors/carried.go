package actors

import "github.com/troupemq/troupe/journal"

// Carried lists the messages inside something that one actor has posted to
// another, for tracing. The caller must be in the receiver's turn.
func Carried(posted any) (messages []*Message) {
	switch m := posted.(type) {
	case Commands:
		for _, command := range m {
			if publish, ok := command.(Publish); ok {
				messages = append(messages, publish.Messages...)
			}
		}
	case *producerNews:
		return Carried(Commands(m.commands))
	case *journal.Append:
		return Carried(m.Token)
	case journal.Synced:
		return Carried(m.Token)
	case *batch:
		return m.messages
	case *handover:
		for _, item := range m.items {
			messages = append(messages, item.Message)
		}
	}
	return messages
}
