package admin

import (
	"context"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// A Transport carries out the operation of that name. Input is a value of its
// input's type, and output points to one of its output's.
//
// Transport and [NewClient] are for Troupe's own packages. Unlike the rest of
// this one, they may change in any release.
type Transport func(ctx context.Context, operation string, input, output any) error

// A Client has a method for each operation. One that changes something returns
// once that is on disk; if its context ends first, the change may still happen.
// It is safe for concurrent use.
type Client struct{ transport Transport }

// NewClient returns a client that calls through transport.
func NewClient(transport Transport) *Client { return &Client{transport} }

func call[Out any](ctx context.Context, c *Client, operation string, input any) (output Out, err error) {
	err = c.transport(ctx, operation, input, &output)
	return output, err
}

// Server describes the broker.
func (c *Client) Server(ctx context.Context) (Server, error) {
	return call[Server](ctx, c, "server.show", bare.Nothing{})
}

// Export returns what has been defined, with passwords as hashes.
func (c *Client) Export(ctx context.Context) (Document, error) {
	return call[Document](ctx, c, "config.export", bare.Nothing{})
}

// Apply creates and updates what a document has.
func (c *Client) Apply(ctx context.Context, in Application) (Changes, error) {
	return call[Changes](ctx, c, "config.apply", in)
}

// Addresses lists addresses.
func (c *Client) Addresses(ctx context.Context, in Search) (Addresses, error) {
	return call[Addresses](ctx, c, "address.list", in)
}

// Address describes one.
func (c *Client) Address(ctx context.Context, name string) (Address, error) {
	return call[Address](ctx, c, "address.show", bare.Name{Name: name})
}

// CreateAddress adds one that has no queues.
func (c *Client) CreateAddress(ctx context.Context, in AddressSpec) (Address, error) {
	return call[Address](ctx, c, "address.create", in)
}

// DeleteAddress removes one that has no queues.
func (c *Client) DeleteAddress(ctx context.Context, name string) error {
	return c.transport(ctx, "address.delete", bare.Name{Name: name}, &bare.Nothing{})
}

// Queues lists those that have names.
func (c *Client) Queues(ctx context.Context, in Search) (Queues, error) {
	return call[Queues](ctx, c, "queue.list", in)
}

// Queue describes one.
func (c *Client) Queue(ctx context.Context, name string) (Queue, error) {
	return call[Queue](ctx, c, "queue.show", bare.Name{Name: name})
}

// CreateQueue creates one, and its address if need be.
func (c *Client) CreateQueue(ctx context.Context, in QueueSpec) (Queue, error) {
	return call[Queue](ctx, c, "queue.create", in)
}

// UpdateQueue changes one.
func (c *Client) UpdateQueue(ctx context.Context, in QueueChange) (Queue, error) {
	return call[Queue](ctx, c, "queue.update", in)
}

// DeleteQueue removes one that has no links, with its messages.
func (c *Client) DeleteQueue(ctx context.Context, name string) (Removal, error) {
	return call[Removal](ctx, c, "queue.delete", bare.Name{Name: name})
}

// PauseQueue stops deliveries from one.
func (c *Client) PauseQueue(ctx context.Context, name string) (Queue, error) {
	return call[Queue](ctx, c, "queue.pause", bare.Name{Name: name})
}

// ResumeQueue ends a pause.
func (c *Client) ResumeQueue(ctx context.Context, name string) (Queue, error) {
	return call[Queue](ctx, c, "queue.resume", bare.Name{Name: name})
}

// PurgeQueue removes every message that no consumer holds.
func (c *Client) PurgeQueue(ctx context.Context, name string) (Removal, error) {
	return call[Removal](ctx, c, "queue.purge", bare.Name{Name: name})
}

// Messages lists a queue's messages, without their bodies.
func (c *Client) Messages(ctx context.Context, in MessageSearch) (Messages, error) {
	return call[Messages](ctx, c, "message.list", in)
}

// CountMessages counts those that match.
func (c *Client) CountMessages(ctx context.Context, in MessageFilter) (Count, error) {
	return call[Count](ctx, c, "message.count", in)
}

// Message returns one with its body.
func (c *Client) Message(ctx context.Context, in MessageID) (WholeMessage, error) {
	return call[WholeMessage](ctx, c, "message.show", in)
}

// DeleteMessages removes messages. Like the next five, it is atomic.
func (c *Client) DeleteMessages(ctx context.Context, in Selection) (Removal, error) {
	return call[Removal](ctx, c, "message.delete", in)
}

// DeadLetterMessages moves messages to their dead letter queue.
func (c *Client) DeadLetterMessages(ctx context.Context, in Selection) (Count, error) {
	return call[Count](ctx, c, "message.dead-letter", in)
}

// ExpireMessages expires messages now.
func (c *Client) ExpireMessages(ctx context.Context, in Selection) (Count, error) {
	return call[Count](ctx, c, "message.expire", in)
}

// PrioritizeMessages changes the priority of messages.
func (c *Client) PrioritizeMessages(ctx context.Context, in PriorityChange) (Count, error) {
	return call[Count](ctx, c, "message.priority", in)
}

// MoveMessages moves messages to another queue.
func (c *Client) MoveMessages(ctx context.Context, in Move) (Count, error) {
	return call[Count](ctx, c, "message.move", in)
}

// RetryMessages returns dead or expired messages to the queues that they came from.
func (c *Client) RetryMessages(ctx context.Context, in Selection) (Count, error) {
	return call[Count](ctx, c, "message.retry", in)
}

// Topics lists topics.
func (c *Client) Topics(ctx context.Context, in Search) (Topics, error) {
	return call[Topics](ctx, c, "topic.list", in)
}

// Topic describes one.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	return call[Topic](ctx, c, "topic.show", bare.Name{Name: name})
}

// CreateTopic creates one.
func (c *Client) CreateTopic(ctx context.Context, in TopicSpec) (Topic, error) {
	return call[Topic](ctx, c, "topic.create", in)
}

// DeleteTopic removes one that has no subscriptions.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	return c.transport(ctx, "topic.delete", bare.Name{Name: name}, &bare.Nothing{})
}

// PurgeTopic purges each of a topic's own subscriptions.
func (c *Client) PurgeTopic(ctx context.Context, name string) (TopicRemoval, error) {
	return call[TopicRemoval](ctx, c, "topic.purge", bare.Name{Name: name})
}

// Subscribers lists a topic's subscriptions.
func (c *Client) Subscribers(ctx context.Context, in SubscriberSearch) (Subscribers, error) {
	return call[Subscribers](ctx, c, "topic.subscribers", in)
}

// DropSubscriber ends a subscription, with its messages.
func (c *Client) DropSubscriber(ctx context.Context, in SubscriberID) (Removal, error) {
	return call[Removal](ctx, c, "topic.drop", in)
}

// Connections lists connections, with their links.
func (c *Client) Connections(ctx context.Context, in ConnectionSearch) (Connections, error) {
	return call[Connections](ctx, c, "connection.list", in)
}

// Connection describes one.
func (c *Client) Connection(ctx context.Context, in ConnectionID) (Connection, error) {
	return call[Connection](ctx, c, "connection.show", in)
}

// CloseConnection ends one.
func (c *Client) CloseConnection(ctx context.Context, in ConnectionID) error {
	return c.transport(ctx, "connection.close", in, &bare.Nothing{})
}

// Transactions lists the XA branches that are prepared or have a heuristic outcome.
func (c *Client) Transactions(ctx context.Context, in Page) (Transactions, error) {
	return call[Transactions](ctx, c, "tx.list", in)
}

// Transaction describes one.
func (c *Client) Transaction(ctx context.Context, in Xid) (Transaction, error) {
	return call[Transaction](ctx, c, "tx.show", in)
}

// CommitTransaction commits one in its manager's stead.
func (c *Client) CommitTransaction(ctx context.Context, in Xid) (Transaction, error) {
	return call[Transaction](ctx, c, "tx.commit", in)
}

// RollbackTransaction rolls one back in its manager's stead.
func (c *Client) RollbackTransaction(ctx context.Context, in Xid) (Transaction, error) {
	return call[Transaction](ctx, c, "tx.rollback", in)
}

// ForgetTransaction drops the record of a heuristic outcome.
func (c *Client) ForgetTransaction(ctx context.Context, in Xid) (Transaction, error) {
	return call[Transaction](ctx, c, "tx.forget", in)
}

// Users lists users.
func (c *Client) Users(ctx context.Context, in Page) (Users, error) {
	return call[Users](ctx, c, "user.list", in)
}

// User describes one.
func (c *Client) User(ctx context.Context, name string) (User, error) {
	return call[User](ctx, c, "user.show", bare.Name{Name: name})
}

// CreateUser adds one. With the first, everybody has to log in.
func (c *Client) CreateUser(ctx context.Context, in UserSpec) (User, error) {
	return call[User](ctx, c, "user.create", in)
}

// UpdateUser changes one.
func (c *Client) UpdateUser(ctx context.Context, in UserChange) (User, error) {
	return call[User](ctx, c, "user.update", in)
}

// DeleteUser removes one, and closes its connections.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.transport(ctx, "user.delete", bare.Name{Name: name}, &bare.Nothing{})
}

// Permissions lists permissions.
func (c *Client) Permissions(ctx context.Context, in Page) (Permissions, error) {
	return call[Permissions](ctx, c, "permission.list", in)
}

// CreatePermission adds one.
func (c *Client) CreatePermission(ctx context.Context, in Permission) (Permission, error) {
	return call[Permission](ctx, c, "permission.create", in)
}

// UpdatePermission replaces the rights of one.
func (c *Client) UpdatePermission(ctx context.Context, in Permission) (Permission, error) {
	return call[Permission](ctx, c, "permission.update", in)
}

// DeletePermission removes one, and ends the links that needed it.
func (c *Client) DeletePermission(ctx context.Context, in PermissionID) error {
	return c.transport(ctx, "permission.delete", in, &bare.Nothing{})
}

// Roles lists roles.
func (c *Client) Roles(ctx context.Context, in Page) (Roles, error) {
	return call[Roles](ctx, c, "role.list", in)
}

// Role describes one.
func (c *Client) Role(ctx context.Context, name string) (Role, error) {
	return call[Role](ctx, c, "role.show", bare.Name{Name: name})
}

// CreateRole gives a role its first permission.
func (c *Client) CreateRole(ctx context.Context, in RoleSpec) (Role, error) {
	return call[Role](ctx, c, "role.create", in)
}

// DeleteRole removes a role's permissions, and takes it from its users.
func (c *Client) DeleteRole(ctx context.Context, name string) error {
	return c.transport(ctx, "role.delete", bare.Name{Name: name}, &bare.Nothing{})
}

// Profiles lists profiles.
func (c *Client) Profiles(ctx context.Context, in Page) (Profiles, error) {
	return call[Profiles](ctx, c, "profile.list", in)
}

// Profile describes one.
func (c *Client) Profile(ctx context.Context, name string) (Profile, error) {
	return call[Profile](ctx, c, "profile.show", bare.Name{Name: name})
}

// CreateProfile adds one.
func (c *Client) CreateProfile(ctx context.Context, in Profile) (Profile, error) {
	return call[Profile](ctx, c, "profile.create", in)
}

// UpdateProfile changes one.
func (c *Client) UpdateProfile(ctx context.Context, in ProfileChange) (Profile, error) {
	return call[Profile](ctx, c, "profile.update", in)
}

// DeleteProfile removes one.
func (c *Client) DeleteProfile(ctx context.Context, name string) error {
	return c.transport(ctx, "profile.delete", bare.Name{Name: name}, &bare.Nothing{})
}

// JNDIProperties returns a profile, and the destinations that have JNDI names, as a file for Qpid JMS.
func (c *Client) JNDIProperties(ctx context.Context, in JNDIRequest) (Text, error) {
	return call[Text](ctx, c, "profile.jndi", in)
}
