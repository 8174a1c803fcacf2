package ops

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

// oneOrMany is the route of an operation on selected messages.
func oneOrMany(verb string) string {
	return "POST /queues/{name}/messages/{id}/" + verb + " /queues/{name}/messages/" + verb
}

// Table is every operation. Nobody changes it.
var Table = []*Operation{
	define("server.show", "GET /server", onBroker, showServer, "Show the broker's version, listeners and configuration"),
	define("server.overview", "GET /overview", onSome, showOverview, "Show the broker's health, and its queues' depths, ages and rates"),
	define("server.usage", "GET /usage", onSome, showUsage, "Show who holds the disk and the memory, and the time until each is full"),
	define("event.list", "GET /events/recent", onNotifications, listEvents, "List the latest notifications"),
	define("config.export", "GET /config", onBroker, export, "Export the users, permissions, addresses, queues, settings, rules, bridges and profiles"),
	define("config.apply", "POST /config", onBroker, apply, "Create and update what a document defines"),

	define("address.list", "GET /addresses", onSome, listAddresses, "List addresses, with their queues and roles"),
	define("address.show", "GET /addresses/{name}", onAddress, showAddress, "Show an address, with its queues and roles"),
	define("address.create", "POST /addresses", onAddress, createAddress, "Add an address"),
	define("address.delete", "DELETE /addresses/{name}", onAddress, deleteAddress, "Remove an address that has no queues"),

	define("queue.list", "GET /queues", onSome, listQueues, "List queues"),
	define("queue.show", "GET /queues/{name}", onQueue, showQueue, "Show a queue"),
	define("queue.why", "GET /queues/{name}/why", onQueueOrTopic, why, "Say what keeps a queue's messages from moving, and what to do"),
	define("queue.create", "POST /queues", onNewQueue, createQueue, "Create a queue"),
	define("queue.update", "PATCH /queues/{name}", onQueue, updateQueue, "Change a queue's filter or JNDI names, or a shadow's time or size"),
	define("queue.delete", "DELETE /queues/{name}", onQueue, deleteQueue, "Remove a queue that is not in use, with its messages"),
	define("queue.pause", "POST /queues/{name}/pause", onQueue, pauseQueue(true), "Stop deliveries from a queue; it still takes messages"),
	define("queue.resume", "POST /queues/{name}/resume", onQueue, pauseQueue(false), "Let a paused queue deliver again"),
	define("queue.purge", "POST /queues/{name}/purge", onQueue, purgeQueue, "Remove every message of a queue that no consumer holds"),

	define("message.list", "GET /queues/{name}/messages", onQueue, listMessages, "List a queue's messages"),
	define("message.count", "GET /queues/{name}/count", onQueue, countMessages, "Count the messages that match a filter"),
	define("message.show", "GET /queues/{name}/messages/{id}", onQueue, showMessage, "Show a message with its body"),
	define("message.send", "POST /messages", onDestination, sendMessage, "Send a test message, with your own rights"),
	define("message.trace", "GET /trace/{id} /trace", onSome, traceMessage, "Tell what became of a message, by any of its ids or its correlation id"),
	define("message.delete", "DELETE /queues/{name}/messages/{id} /queues/{name}/messages", onQueue, deleteMessages, "Remove messages"),
	define("message.dead-letter", oneOrMany("dead-letter"), onQueue, changeMessages(actors.SendToDeadLetters), "Move messages to their dead letter queue"),
	define("message.expire", oneOrMany("expire"), onQueue, changeMessages(actors.Expire), "Expire messages now"),
	define("message.priority", oneOrMany("priority"), onQueue, prioritizeMessages, "Change the priority of messages"),
	define("message.move", oneOrMany("move"), onBothQueues, moveMessages, "Move messages to another queue"),
	define("message.retry", oneOrMany("retry"), onOrigins, changeMessages(actors.Retry), "Return dead or expired messages to where they came from"),

	define("dead-letter.list", "GET /queues/{name}/dead-letters", onQueue, listDeadLetters, "Group a queue's dead letters by origin and reason"),
	define("dead-letter.preview", "GET /queues/{name}/dead-letters/preview", onQueue, previewRetry, "Say what a retry would do, and change nothing"),
	define("dead-letter.retry", "POST /queues/{name}/dead-letters/retry", onOrigins, startRetry, "Return dead letters, at a set rate, to where they failed"),
	define("retry.list", "GET /retries", onRetries, listRetries, "List the retries that are running, and the latest that have ended"),
	define("retry.show", "GET /retries/{id}", onRetries, showRetry, "Show how far a retry has come"),
	define("retry.cancel", "DELETE /retries/{id}", onRetries, cancelRetry, "Stop a retry; what it has not returned stays in its queue"),

	define("topic.list", "GET /topics", onSome, listTopics, "List topics"),
	define("topic.show", "GET /topics/{name}", onAddress, showTopic, "Show a topic's subscription and message counts"),
	define("topic.create", "POST /topics", onAddress, createTopic, "Create a topic"),
	define("topic.delete", "DELETE /topics/{name}", onAddress, deleteTopic, "Remove a topic that has no subscriptions"),
	define("topic.purge", "POST /topics/{name}/purge", onAddress, purgeTopic, "Remove the waiting messages of a topic's subscriptions"),
	define("topic.subscribers", "GET /topics/{name}/subscribers", onAddress, listSubscribers, "List a topic's subscribers"),
	define("topic.drop", "DELETE /topics/{name}/subscribers/{id}", onAddress, dropSubscriber, "End a subscription, with its messages"),

	define("rule.list", "GET /rules", onBroker, listRules, "List rules, with the messages that each has taken"),
	define("rule.show", "GET /rules/{name}", onBroker, showRule, "Show a rule"),
	define("rule.create", "POST /rules", onBroker, createRule, "Copy or move what is sent to one address to another"),
	define("rule.update", "PATCH /rules/{name}", onBroker, updateRule, "Change a rule"),
	define("rule.delete", "DELETE /rules/{name}", onBroker, deleteRule, "Remove a rule; what it has taken stays where it is"),

	define("bridge.list", "GET /bridges", onBroker, listBridges, "List bridges, with their states and last errors"),
	define("bridge.show", "GET /bridges/{name}", onBroker, showBridge, "Show a bridge, with its state and last error"),
	define("bridge.create", "POST /bridges", onBroker, createBridge, "Move a queue's messages to another broker, or from one"),
	define("bridge.update", "PATCH /bridges/{name}", onBroker, updateBridge, "Change a bridge, which then connects again"),
	define("bridge.delete", "DELETE /bridges/{name}", onBroker, deleteBridge, "Remove a bridge; its queue stays"),
	define("bridge.pause", "POST /bridges/{name}/pause", onBroker, pauseBridge(true), "Stop a bridge; messages wait in its queue"),
	define("bridge.resume", "POST /bridges/{name}/resume", onBroker, pauseBridge(false), "Let a paused bridge go on"),

	define("connection.list", "GET /connections", onBroker, listConnections, "List connections, with their producers, consumers and credit"),
	define("connection.show", "GET /connections/{id}", onBroker, showConnection, "Show a connection"),
	define("connection.close", "DELETE /connections/{id}", onBroker, closeConnection, "Close a connection"),

	define("actor.list", "GET /actors", onBroker, listActors, "List an actor's children, with their mailboxes, credit and restarts"),

	define("tx.list", "GET /transactions", onBroker, listTransactions, "List the XA branches that are prepared or have a heuristic outcome"),
	define("tx.show", "GET /transactions/{xid}", onBroker, showTransaction, "Show such a branch"),
	define("tx.commit", "POST /transactions/{xid}/commit", onBroker, decide(actors.XAHeuristicCommit, admin.HeuristicCommit), "Commit a prepared branch in its manager's stead"),
	define("tx.rollback", "POST /transactions/{xid}/rollback", onBroker, decide(actors.XAHeuristicRollback, admin.HeuristicRollback), "Roll a prepared branch back in its manager's stead"),
	define("tx.forget", "POST /transactions/{xid}/forget", onBroker, decide(actors.XAForget, admin.Forgotten), "Drop the record of a heuristic outcome"),

	define("replica.list", "GET /replicas", onBroker, listReplicas, "Show this node's state, and its group's members with their lag"),
	define("replica.show", "GET /replicas/{name}", onBroker, showReplica, "Show a member of the group"),
	define("replica.add", "POST /replicas", onBroker, addReplica, "Let a new node join the group"),
	define("replica.remove", "DELETE /replicas/{name}", onBroker, removeReplica, "Take a member out of the group"),
	define("replica.hand-over", "POST /replicas/{name}/hand-over /replicas/hand-over", onBroker, handOver, "Make another member the active one"),

	define("cluster.show", "GET /cluster", onBroker, showCluster, "Show this member of a cluster, the others, and what is left of a drain"),
	define("cluster.list", "GET /cluster/members", onBroker, listMembers, "List the cluster's members, as this one sees them"),
	define("cluster.links", "GET /cluster/links", onBroker, listLinks, "List the links that move this member's messages to others"),
	define("cluster.drain", "POST /cluster/drain", onBroker, drain(true), "Send this member's clients and messages to the others"),
	define("cluster.resume", "POST /cluster/resume", onBroker, drain(false), "Let a draining or drained member serve again"),
	define("cluster.join", "POST /cluster/join", onBroker, joinCluster, "Look for another member at an address"),
	define("cluster.forget", "DELETE /cluster/members/{name}", onBroker, forgetMember, "Stop waiting for a member that is gone for good"),

	define("user.list", "GET /users", onBroker, listUsers, "List users"),
	define("user.show", "GET /users/{name}", onBroker, showUser, "Show a user"),
	define("user.create", "POST /users", onBroker, createUser, "Add a user; with the first, everybody has to log in"),
	define("user.update", "PATCH /users/{name}", onBroker, updateUser, "Change a user's password, roles or limits"),
	define("user.delete", "DELETE /users/{name}", onBroker, deleteUser, "Remove a user, and close its connections"),

	define("permission.list", "GET /permissions", onBroker, listPermissions, "List permissions"),
	define("permission.create", "POST /permissions", onBroker, createPermission, "Give a role rights on a pattern of addresses"),
	define("permission.update", "PUT /permissions/{role}/{match} /permissions", onBroker, updatePermission, "Replace the rights that a role has on a pattern"),
	define("permission.delete", "DELETE /permissions/{role}/{match} /permissions", onBroker, deletePermission, "Remove a permission, and end the links that needed it"),

	define("role.list", "GET /roles", onBroker, listRoles, "List roles"),
	define("role.show", "GET /roles/{name}", onBroker, showRole, "Show a role's users and permissions"),
	define("role.create", "POST /roles", onBroker, createRole, "Create a role, with its first permission"),
	define("role.delete", "DELETE /roles/{name}", onBroker, deleteRole, "Remove a role's permissions, and take it from its users"),

	define("profile.list", "GET /profiles", onBroker, listProfiles, "List profiles, which JMS calls connection factories"),
	define("profile.show", "GET /profiles/{name}", onLogin, showProfile, "Show a profile"),
	define("profile.create", "POST /profiles", onBroker, createProfile, "Create a profile"),
	define("profile.update", "PATCH /profiles/{name}", onBroker, updateProfile, "Change a profile"),
	define("profile.delete", "DELETE /profiles/{name}", onBroker, deleteProfile, "Remove a profile"),
	define("profile.jndi", "GET /profiles/{name}/jndi.properties", onLogin, exportJNDI, "Export a profile, with the named queues and topics, as jndi.properties"),
}
