package admin

// A MessageSearch asks for part of a queue's messages, in order of arrival.
type MessageSearch struct {
	Name   string `json:"name" is:"required" doc:"the queue"`
	Filter string `json:"filter,omitempty" doc:"only those that match this filter"`
	Page
	Origin string `json:"origin,omitempty" doc:"only the dead letters that came from this queue"`
	Reason string `json:"reason,omitempty" enum:"expired,failed,rejected,poison,crashed,operator" doc:"only the dead letters that left for this reason"`
}

// A MessageFilter asks how many of a queue's messages match.
type MessageFilter struct {
	Name   string `json:"name" is:"required" doc:"the queue"`
	Filter string `json:"filter,omitempty" doc:"only those that match this filter"`
}

// A MessageID names one message.
type MessageID struct {
	Name      string `json:"name" is:"required" doc:"the queue"`
	ID        string `json:"id" is:"required" doc:"the message's id"`
	BodyLimit int64  `json:"bodyLimit,omitempty" is:"size" doc:"at most this much of the body, up to 16MiB; 1MiB by default"`
}

// A Selection has exactly one of ID, Filter and All. It never takes what a consumer or a transaction holds.
type Selection struct {
	Name   string `json:"name" is:"required" doc:"the queue"`
	ID     string `json:"id,omitempty" doc:"the message with this id"`
	Filter string `json:"filter,omitempty" doc:"the messages that match this filter"`
	All    bool   `json:"all,omitempty" doc:"every message"`
}

// A PriorityChange gives messages another priority.
type PriorityChange struct {
	Selection
	Priority *int `json:"priority" is:"required" doc:"the new priority, from 0 to 9"`
}

// A Move takes messages to another queue.
type Move struct {
	Selection
	Queue string `json:"queue" is:"required" doc:"the queue that is to have them"`
}

// A Count says how many of a queue's messages an operation has found or changed.
type Count struct {
	Queue string `json:"queue"`
	Count int64  `json:"count"`
}

// A Message is one in a queue. Its times are milliseconds since 1970, and 0 for none.
type Message struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
	Durable     bool   `json:"durable"`
	// Timestamp is when the broker took it.
	Timestamp int64 `json:"timestamp"`
	// Type is "text" or "bytes".
	Type       string `json:"type"`
	Size       int64  `json:"size"`
	Priority   int    `json:"priority"`
	Expiration int64  `json:"expiration"`
	Expired    bool   `json:"expired"`
	Scheduled  int64  `json:"scheduled"`
	Delivering bool   `json:"delivering"`
	// DeliveryCount is how many of its deliveries have failed, in the queue that it came from if it is a dead letter.
	DeliveryCount int `json:"deliveryCount"`
	// Protocol is the one that it was sent in.
	Protocol      string         `json:"protocol"`
	MessageID     string         `json:"messageID,omitempty"`
	CorrelationID string         `json:"correlationID,omitempty"`
	ReplyTo       string         `json:"replyTo,omitempty"`
	JMSType       string         `json:"jmsType,omitempty"`
	ContentType   string         `json:"contentType,omitempty"`
	Properties    map[string]any `json:"properties"`
	// A dead or expired message has the queue that it came from, why it left, and when.
	Origin       string `json:"origin,omitempty"`
	Reason       string `json:"reason,omitempty"`
	DeadLettered int64  `json:"deadLettered,omitempty"`
}

// A WholeMessage is a [Message] with its body.
type WholeMessage struct {
	Message
	Body string `json:"body"`
	// BodyEncoding is "utf-8" or "base64".
	BodyEncoding  string `json:"bodyEncoding"`
	BodyTruncated bool   `json:"bodyTruncated"`
	// BodySize is that of the whole body, in bytes.
	BodySize int64 `json:"bodySize"`
}

// Messages is a page of them. It may be short although it is not the last.
type Messages struct {
	Messages []Message `json:"messages"`
	Next     *string   `json:"next"`
}
