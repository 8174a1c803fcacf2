package admin

import "time"

// Server describes the broker.
type Server struct {
	Version         string    `json:"version"`
	Started         time.Time `json:"started"`
	ConnectionCount int       `json:"connectionCount"`
	// Journal is the storage in use: aio, file, memory or postgres.
	Journal string `json:"journal"`
	HAState string `json:"haState"`
	// Node is this one's name in a group, and ActiveNode that of the one that leads, if it is known.
	Node       string   `json:"node,omitempty"`
	ActiveNode string   `json:"activeNode,omitempty"`
	Acceptors  []string `json:"acceptors"`
	// The memory budget for messages, and how much of it they and producers' credit take.
	MemoryLimitBytes int64 `json:"memoryLimitBytes"`
	MemoryUsedBytes  int64 `json:"memoryUsedBytes"`
	// Config is what it runs with, less the secrets.
	Config map[string]any `json:"config"`
}

// A ConnectionSearch asks for part of the list of connections.
type ConnectionSearch struct {
	User string `json:"user,omitempty" doc:"only this user's"`
	Page
}

// A ConnectionID names one.
type ConnectionID struct {
	ID string `json:"id" is:"required" doc:"the connection's id"`
}

// A Connection is a client's that has logged in.
type Connection struct {
	ID       string `json:"id"`
	User     string `json:"user"`
	ClientID string `json:"clientID"`
	// Protocol is "native", "amqp" or "stomp".
	Protocol  string    `json:"protocol"`
	Remote    string    `json:"remoteAddress"`
	TLS       bool      `json:"tls"`
	WebSocket bool      `json:"webSocket"`
	Since     time.Time `json:"since"`
	Sessions  []Session `json:"sessions"`
}

// Connections is a page of them.
type Connections struct {
	Connections []Connection `json:"connections"`
	Next        *string      `json:"next"`
}

// A Session is one of a native connection's, or all of an AMQP or STOMP connection.
type Session struct {
	ID           string     `json:"id"`
	Transactions int        `json:"transactions"`
	Producers    []Producer `json:"producers"`
	Consumers    []Consumer `json:"consumers"`
}

// A Producer is a link that sends.
type Producer struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
	Sent        int64  `json:"sent"`
	// Waiting counts the messages that its address has yet to admit.
	Waiting          int     `json:"waiting"`
	CreditBytes      int64   `json:"creditBytes"`
	UnconfirmedBytes int64   `json:"unconfirmedBytes"`
	WindowBytes      int64   `json:"windowBytes"`
	MaxRate          float64 `json:"maxRate"`
}

// A Consumer is a link that receives.
type Consumer struct {
	ID          string `json:"id"`
	Destination string `json:"destination"`
	// Queue is empty for a subscription that ends with it.
	Queue     string `json:"queue"`
	Filter    string `json:"filter"`
	Browsing  bool   `json:"browsing"`
	Delivered int64  `json:"delivered"`
	// Credit is how many more messages its client has asked for.
	Credit      int64   `json:"credit"`
	CreditBytes int64   `json:"creditBytes"`
	MaxRate     float64 `json:"maxRate"`
}

// The states of a [Transaction].
const (
	Prepared          = "prepared"
	HeuristicCommit   = "heuristic-commit"
	HeuristicRollback = "heuristic-rollback"
	// Forgotten appears only in the answer to forgetting.
	Forgotten = "forgotten"
)

// An Xid names a branch, as the list of transactions does.
type Xid struct {
	Xid string `json:"xid" is:"required" doc:"the branch, as the list names it"`
}

// A Transaction is an XA branch that is prepared, or has an operator's outcome.
type Transaction struct {
	Xid   string `json:"xid"`
	State string `json:"state"`
	// Prepared is left out of the answer to a change.
	Prepared time.Time `json:"prepared,omitzero"`
}

// Transactions is a page of them.
type Transactions struct {
	Transactions []Transaction `json:"transactions"`
	Next         *string       `json:"next"`
}
