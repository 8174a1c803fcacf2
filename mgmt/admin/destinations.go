package admin

// A Page asks for part of a list.
type Page struct {
	Cursor string `json:"cursor,omitempty" doc:"the next of the page before"`
	Limit  int    `json:"limit,omitempty" doc:"at most this many, from 1 to 10000; 1000 by default"`
}

// A Search asks for part of a list of destinations.
type Search struct {
	Match string `json:"match,omitempty" doc:"only those whose address fits this pattern"`
	Page
}

// The routings of an address.
const (
	// Anycast gives each message to one of its queues.
	Anycast = "anycast"
	// Multicast, a topic's, gives it to all of them.
	Multicast = "multicast"
)

// An AddressSpec describes an address to create.
type AddressSpec struct {
	Name    string   `json:"name" is:"required" doc:"the name"`
	Routing string   `json:"routing,omitempty" enum:"anycast,multicast" doc:"whether a message goes to one of its queues, or to all; multicast by default"`
	JNDI    []string `json:"jndi,omitempty" doc:"names under which JMS programs look it up"`
}

// An Address is where messages are sent.
type Address struct {
	Name      string   `json:"name"`
	Routing   string   `json:"routing"`
	Temporary bool     `json:"temporary"`
	JNDI      []string `json:"jndi"`
	// Queues has the names of those that it sends to.
	Queues []string `json:"queues"`
	// Shadows has those of its shadow queues, which are not among Queues.
	Shadows []string `json:"shadows,omitempty"`
	// Roles has each that has a right here, with all of its rights.
	Roles []RoleRights `json:"roles"`
}

// Addresses is a page of them. In every list, Next is nil on the last page.
type Addresses struct {
	Addresses []Address `json:"addresses"`
	Next      *string   `json:"next"`
}

// A QueueSpec describes a queue to create.
type QueueSpec struct {
	Name       string   `json:"name" is:"required" doc:"the name"`
	Address    string   `json:"address,omitempty" doc:"the address or pattern that it is bound to; by default its own name"`
	Filter     string   `json:"filter,omitempty" doc:"it gets only the messages that match this filter"`
	Durable    *bool    `json:"durable,omitempty" doc:"whether it outlasts a restart; true by default, unless it is temporary"`
	Temporary  bool     `json:"temporary,omitempty" doc:"it is not durable, and ends when its consumers have come and gone"`
	JNDI       []string `json:"jndi,omitempty" doc:"names under which JMS programs look it up"`
	Shadow     string   `json:"shadow,omitempty" doc:"make it a shadow queue, which keeps a copy of each message of its address for this long, such as 5m"`
	ShadowSize int64    `json:"shadowSize,omitempty" is:"size" doc:"the cap of a shadow queue, past which the oldest copies go; 64MiB by default"`
}

// A QueueChange changes what is not nil in it.
type QueueChange struct {
	Name       string    `json:"name" is:"required" doc:"the name"`
	Filter     *string   `json:"filter,omitempty" doc:"the filter for messages that are sent from now on; empty is none"`
	JNDI       *[]string `json:"jndi,omitempty" doc:"names under which JMS programs look it up"`
	Shadow     *string   `json:"shadow,omitempty" doc:"how long a shadow queue keeps the messages that are sent from now on"`
	ShadowSize *int64    `json:"shadowSize,omitempty" is:"size" doc:"the cap of a shadow queue"`
}

// A Queue holds messages for consumers.
type Queue struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Routing string `json:"routing"`
	// PersistenceID is its number in the journal, or -1 if it is not durable.
	PersistenceID int64    `json:"persistenceID"`
	Clustered     bool     `json:"clustered"`
	Durable       bool     `json:"durable"`
	Temporary     bool     `json:"temporary"`
	AutoCreated   bool     `json:"autoCreated"`
	Paused        bool     `json:"paused"`
	Filter        string   `json:"filter"`
	User          string   `json:"user"`
	JNDI          []string `json:"jndi"`
	// Shadow is how long a shadow queue keeps each copy, such as "5m". Its cap is MaxSizeBytes.
	Shadow string `json:"shadow,omitempty"`

	// MessageCount is all that it holds, the scheduled and the delivering included.
	MessageCount        int64 `json:"messageCount"`
	DurableMessageCount int64 `json:"durableMessageCount"`
	ScheduledCount      int64 `json:"scheduledCount"`
	DeliveringCount     int64 `json:"deliveringCount"`
	// UncommittedCount is what open transactions have sent. It is in no other count.
	UncommittedCount int64 `json:"uncommittedCount"`
	ConsumerCount    int   `json:"consumerCount"`
	SizeBytes        int64 `json:"sizeBytes"`
	// What its messages take, the uncommitted too. One that several queues share counts in each.
	MemoryBytes int64 `json:"memoryBytes"`
	DiskBytes   int64 `json:"diskBytes"`

	// These count from the broker's start.
	MessagesAdded        int64 `json:"messagesAdded"`
	MessagesAcknowledged int64 `json:"messagesAcknowledged"`
	MessagesExpired      int64 `json:"messagesExpired"`
	MessagesDeadLettered int64 `json:"messagesDeadLettered"`

	// A limit that is not set is [Unlimited].
	MaxSizeBytes      int64  `json:"maxSizeBytes"`
	MaxMessages       int64  `json:"maxMessages"`
	WhenFull          string `json:"whenFull"`
	DeadLetterAddress string `json:"deadLetterAddress"`
	ExpiryAddress     string `json:"expiryAddress"`
}

// Queues is a page of them.
type Queues struct {
	Queues []Queue `json:"queues"`
	Next   *string `json:"next"`
}

// A Removal says how many messages went from a queue, or with it.
type Removal struct {
	Queue   string `json:"queue"`
	Removed int64  `json:"removed"`
}

// A TopicSpec describes a topic to create.
type TopicSpec struct {
	Name string   `json:"name" is:"required" doc:"the name"`
	JNDI []string `json:"jndi,omitempty" doc:"names under which JMS programs look it up"`
}

// A Topic is a multicast address as JMS sees it. A message counts once for each
// subscription that has it, and as durable if that subscription is.
type Topic struct {
	Name      string   `json:"name"`
	Temporary bool     `json:"temporary"`
	JNDI      []string `json:"jndi"`

	SubscriptionCount           int   `json:"subscriptionCount"`
	DurableSubscriptionCount    int   `json:"durableSubscriptionCount"`
	NonDurableSubscriptionCount int   `json:"nonDurableSubscriptionCount"`
	MessageCount                int64 `json:"messageCount"`
	DurableMessageCount         int64 `json:"durableMessageCount"`
	NonDurableMessageCount      int64 `json:"nonDurableMessageCount"`
}

// Topics is a page of them.
type Topics struct {
	Topics []Topic `json:"topics"`
	Next   *string `json:"next"`
}

// A TopicRemoval says how many messages went from a topic's subscriptions.
type TopicRemoval struct {
	Topic   string `json:"topic"`
	Removed int64  `json:"removed"`
}

// A SubscriberSearch asks for part of a topic's subscribers.
type SubscriberSearch struct {
	Name    string `json:"name" is:"required" doc:"the topic"`
	Durable *bool  `json:"durable,omitempty" doc:"only the durable ones, or only the others"`
	Page
}

// A SubscriberID names one subscriber of a topic.
type SubscriberID struct {
	Name string `json:"name" is:"required" doc:"the topic"`
	ID   string `json:"id" is:"required" doc:"the subscriber's id"`
}

// A Subscriber is one subscription to a topic.
type Subscriber struct {
	// ID is the name of its queue, if that has one.
	ID string `json:"id"`
	// Name is what its client calls it, or else that of its queue.
	Name          string `json:"name"`
	ClientID      string `json:"clientID"`
	Address       string `json:"address"`
	Durable       bool   `json:"durable"`
	Shared        bool   `json:"shared"`
	Filter        string `json:"filter"`
	MessageCount  int64  `json:"messageCount"`
	ConsumerCount int    `json:"consumerCount"`
	MaxSizeBytes  int64  `json:"maxSizeBytes"`
}

// Subscribers is a page of them.
type Subscribers struct {
	Subscribers []Subscriber `json:"subscribers"`
	Next        *string      `json:"next"`
}
