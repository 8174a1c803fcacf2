package admin

import (
	"context"
	"time"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// HiddenPassword stands for the password in a bridge's URL, in all that the broker shows.
// Given back for the same user and hosts, it keeps the password that the bridge has.
const HiddenPassword = "***"

// A BridgeSpec describes a bridge, which moves the messages of Queue to To.
// Queue is on this broker and To is at URL, or with Pull the other way round.
type BridgeSpec struct {
	Name       string `json:"name" is:"required" doc:"the name"`
	Queue      string `json:"queue" is:"required" doc:"the queue to take messages from, or a topic to subscribe to"`
	URL        string `json:"url" is:"required,login" doc:"the far broker, as troupe[s]:// or amqp[s]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]"`
	To         string `json:"to" is:"required" doc:"the queue or topic to send them to"`
	Pull       bool   `json:"pull,omitempty" doc:"the queue is on the far broker, and the messages come to this one"`
	Filter     string `json:"filter,omitempty" doc:"only the messages that match this; the rest stay in the queue"`
	Paused     *bool  `json:"paused,omitempty" doc:"move nothing until it is resumed"`
	Compress   bool   `json:"compress,omitempty" doc:"compress the link, which takes a Troupe at the far end"`
	CA         string `json:"ca,omitempty" doc:"a PEM file on the broker's machine, of the authorities to trust in place of the system's"`
	Cert       string `json:"cert,omitempty" doc:"a PEM file there, of the client certificate to show"`
	Key        string `json:"key,omitempty" doc:"a PEM file there, of that certificate's key"`
	ServerName string `json:"serverName,omitempty" doc:"what the far broker's certificate must name, if not the URL's host"`
}

// A BridgeChange changes what is not nil in it.
type BridgeChange struct {
	Name       string  `json:"name" is:"required" doc:"the name"`
	Queue      *string `json:"queue,omitempty" doc:"the queue to take messages from, or a topic to subscribe to"`
	URL        *string `json:"url,omitempty" is:"login" doc:"the far broker; a password of *** keeps the one that it has"`
	To         *string `json:"to,omitempty" doc:"the queue or topic to send them to"`
	Filter     *string `json:"filter,omitempty" doc:"only the messages that match this; empty is all"`
	Compress   *bool   `json:"compress,omitempty" doc:"compress the link, which takes a Troupe at the far end"`
	CA         *string `json:"ca,omitempty" doc:"a PEM file on the broker's machine, of the authorities to trust in place of the system's"`
	Cert       *string `json:"cert,omitempty" doc:"a PEM file there, of the client certificate to show"`
	Key        *string `json:"key,omitempty" doc:"a PEM file there, of that certificate's key"`
	ServerName *string `json:"serverName,omitempty" doc:"what the far broker's certificate must name, if not the URL's host"`
}

// The values of [BridgeStatus.State].
const (
	// BridgeConnecting has yet to succeed or fail.
	BridgeConnecting = "connecting"
	BridgeRunning    = "running"
	// BridgeBlocked is connected, and its destination takes no more for now.
	BridgeBlocked = "blocked"
	// BridgeRetrying lasts from a failure until it runs again.
	BridgeRetrying = "retrying"
	BridgePaused   = "paused"
)

// A BridgeStatus is how a bridge is doing. It counts from when the broker became active.
type BridgeStatus struct {
	State string    `json:"state"`
	Since time.Time `json:"since,omitzero"`
	// Peer is the HOST:PORT that it is connected to, or has last tried.
	Peer string `json:"peer"`
	// LastError stays when the bridge has recovered.
	LastError     string    `json:"lastError"`
	LastErrorTime time.Time `json:"lastErrorTime,omitzero"`
	// Connections and Failures count the attempts that have got it running, and that have ended in an error.
	Connections   int64 `json:"connections"`
	Failures      int64 `json:"failures"`
	MessagesMoved int64 `json:"messagesMoved"`
	MovedBytes    int64 `json:"movedBytes"`
	// MessagesRefused are those that the destination would not take, and that have become dead letters.
	MessagesRefused int64 `json:"messagesRefused"`
	// InDoubtCount is its transactions that wait for another broker than Peer, or for an operator.
	InDoubtCount int `json:"inDoubtCount"`
}

// A Bridge is what a [BridgeSpec] has described, with its status. Its URL has [HiddenPassword].
type Bridge struct {
	Name       string `json:"name"`
	Queue      string `json:"queue"`
	URL        string `json:"url"`
	To         string `json:"to"`
	Pull       bool   `json:"pull"`
	Filter     string `json:"filter"`
	Paused     bool   `json:"paused"`
	Compress   bool   `json:"compress"`
	CA         string `json:"ca,omitempty"`
	Cert       string `json:"cert,omitempty"`
	Key        string `json:"key,omitempty"`
	ServerName string `json:"serverName,omitempty"`
	// ID is part of the xids of its transactions.
	ID string `json:"id"`
	BridgeStatus
	// MessageCount is what its queue holds, unless that is on the far broker.
	MessageCount *int64 `json:"messageCount,omitempty"`
}

// Bridges is a page of them.
type Bridges struct {
	Bridges []Bridge `json:"bridges"`
	Next    *string  `json:"next"`
}

// Bridges lists bridges.
func (c *Client) Bridges(ctx context.Context, in Page) (Bridges, error) {
	return call[Bridges](ctx, c, "bridge.list", in)
}

// Bridge describes one.
func (c *Client) Bridge(ctx context.Context, name string) (Bridge, error) {
	return call[Bridge](ctx, c, "bridge.show", bare.Name{Name: name})
}

// CreateBridge adds one, and its queue on this broker if there is none. It does not wait for the far broker.
func (c *Client) CreateBridge(ctx context.Context, in BridgeSpec) (Bridge, error) {
	return call[Bridge](ctx, c, "bridge.create", in)
}

// UpdateBridge changes one, which then connects again.
func (c *Client) UpdateBridge(ctx context.Context, in BridgeChange) (Bridge, error) {
	return call[Bridge](ctx, c, "bridge.update", in)
}

// DeleteBridge removes one, and leaves its queue.
func (c *Client) DeleteBridge(ctx context.Context, name string) error {
	_, err := call[bare.Nothing](ctx, c, "bridge.delete", bare.Name{Name: name})
	return err
}

// PauseBridge has one take no more messages, also after a restart.
func (c *Client) PauseBridge(ctx context.Context, name string) (Bridge, error) {
	return call[Bridge](ctx, c, "bridge.pause", bare.Name{Name: name})
}

// ResumeBridge lets a paused one go on.
func (c *Client) ResumeBridge(ctx context.Context, name string) (Bridge, error) {
	return call[Bridge](ctx, c, "bridge.resume", bare.Name{Name: name})
}
