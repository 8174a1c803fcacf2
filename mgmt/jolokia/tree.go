package jolokia

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/troupemq/troupe/mgmt/ops"
)

const domain = "troupe"

// kinds is the tree: which bean offers which operation of the table, and under what names.
// A method's name alone takes all the parameters; the shorter forms name theirs.
var kinds = []*kind{
	newKind("Server", "The broker, with what creates and lists everything else", "server.show", "",
		offer("server.overview", "showOverview", "showOverview()"),
		offer("server.usage", "showUsage", "showUsage()"),
		offer("event.list", "listNotifications", "listNotifications()"),
		offer("config.export", "exportConfiguration"),
		offer("config.apply", "applyConfiguration"),

		offer("address.list", "listAddresses", "listAddresses()"),
		offer("address.create", "createAddress", "createAddress(name)"),
		offer("address.delete", "deleteAddress"),
		offer("queue.list", "listQueues", "listQueues()"),
		offer("queue.create", "createQueue", "createQueue(name)", "createQueue(name,address,filter)"),
		offer("queue.delete", "destroyQueue"),
		offer("message.trace", "traceMessage", "traceMessage(id)"),
		offer("topic.list", "listTopics", "listTopics()"),
		offer("topic.create", "createTopic", "createTopic(name)"),
		offer("topic.delete", "destroyTopic"),
		offer("profile.list", "listConnectionFactories", "listConnectionFactories()"),
		offer("profile.create", "createConnectionFactory", "createConnectionFactory(name)"),
		offer("profile.delete", "destroyConnectionFactory"),

		offer("rule.list", "listRules", "listRules()"),
		offer("rule.show", "showRule"),
		offer("rule.create", "createRule", "createRule(name,from,to)"),
		offer("rule.update", "updateRule"),
		offer("rule.delete", "destroyRule"),

		offer("retry.list", "listRetries", "listRetries()"),
		offer("retry.show", "showRetry"),
		offer("retry.cancel", "cancelRetry"),

		offer("message.send", "sendMessage", "sendMessage(destination,body)"),
		offer("actor.list", "listActors", "listActors()", "listActors(parent)"),

		offer("tx.list", "listPreparedTransactions", "listPreparedTransactions()"),
		offer("tx.show", "showPreparedTransaction"),
		offer("tx.commit", "commitPreparedTransaction"),
		offer("tx.rollback", "rollbackPreparedTransaction"),
		offer("tx.forget", "forgetHeuristicTransaction"),

		offer("replica.list", "listReplicas"),
		offer("replica.show", "showReplica"),
		offer("replica.add", "addReplica"),
		offer("replica.remove", "removeReplica"),
		offer("replica.hand-over", "handOver", "handOver()"),

		offer("cluster.show", "showCluster"),
		offer("cluster.list", "listClusterMembers", "listClusterMembers()"),
		offer("cluster.links", "listClusterLinks", "listClusterLinks()"),
		offer("cluster.drain", "drainMember"),
		offer("cluster.resume", "resumeMember"),
		offer("cluster.join", "joinCluster"),
		offer("cluster.forget", "forgetMember"),

		offer("bridge.list", "listBridges", "listBridges()"),
		offer("bridge.show", "showBridge"),
		offer("bridge.create", "createBridge", "createBridge(name,queue,url,to)"),
		offer("bridge.update", "updateBridge"),
		offer("bridge.delete", "destroyBridge"),
		offer("bridge.pause", "pauseBridge"),
		offer("bridge.resume", "resumeBridge"),

		offer("user.list", "listUsers", "listUsers()"),
		offer("user.show", "showUser"),
		offer("user.create", "addUser", "addUser(name,password,roles)"),
		offer("user.update", "updateUser"),
		offer("user.delete", "removeUser"),
		offer("permission.list", "listPermissions", "listPermissions()"),
		offer("permission.create", "addPermission"),
		offer("permission.update", "updatePermission"),
		offer("permission.delete", "removePermission"),
		offer("role.list", "listRoles", "listRoles()"),
		offer("role.show", "showRole"),
		offer("role.create", "addRole"),
		offer("role.delete", "removeRole"),
	),
	newKind("RemotingService", "The listeners and the connections", "server.show", "",
		offer("connection.list", "listConnections", "listConnections()", "listConnections(user)"),
		offer("connection.show", "showConnection"),
		offer("connection.close", "closeConnection"),
	).withOnly("Acceptors", "ConnectionCount"),
	newKind("Address", "Where messages are sent", "address.show", "address.list"),
	newKind("Queue", "Holds messages for consumers", "queue.show", "queue.list",
		offer("queue.update", "update"),
		offer("queue.why", "why"),
		offer("queue.pause", "pause"),
		offer("queue.resume", "resume"),
		offer("queue.purge", "removeAllMessages"),
		offer("message.list", "listMessages", "listMessages()", "listMessages(filter)", "listMessages(filter,cursor,limit)"),
		offer("message.count", "countMessages"),
		offer("message.show", "showMessage", "showMessage(id)"),
		offer("message.delete", "removeMessages", "removeMessages(filter)", "removeMessage(id)"),
		offer("message.dead-letter", "sendMessagesToDeadLetterAddress", "sendMessagesToDeadLetterAddress(filter)", "sendMessageToDeadLetterAddress(id)"),
		offer("message.expire", "expireMessages", "expireMessages(filter)", "expireMessage(id)"),
		offer("message.priority", "changeMessagesPriority", "changeMessagesPriority(filter,priority)", "changeMessagePriority(id,priority)"),
		offer("message.move", "moveMessages", "moveMessages(filter,queue)", "moveMessage(id,queue)"),
		offer("message.retry", "retryMessages", "retryMessages(filter)", "retryMessage(id)"),
		offer("dead-letter.list", "listDeadLetters", "listDeadLetters()"),
		offer("dead-letter.preview", "previewRetry", "previewRetry()"),
		offer("dead-letter.retry", "startRetry", "startRetry(rate)"),
	),
	newKind("Topic", "A multicast address as JMS sees it", "topic.show", "topic.list",
		offer("topic.subscribers", "listSubscriptions", "listSubscriptions()"),
		offer("topic.drop", "dropSubscription"),
		offer("topic.purge", "removeAllMessages"),
	),
	newKind("ConnectionFactory", "A profile of settings for clients", "profile.show", "profile.list",
		offer("profile.update", "update"),
		offer("profile.jndi", "exportJNDI"),
	),
	{domain: "JMImplementation", name: "MBeanServerDelegate", summary: "Stands for the tree itself", attributes: attributesOf(reflect.TypeOf(delegate))},
}

// delegate is the bean that every JMX server must have.
var delegate = struct {
	MBeanServerId                                                string //nolint:revive // JMX spells it so.
	ImplementationName, ImplementationVendor                     string
	ImplementationVersion                                        string
	SpecificationName, SpecificationVendor, SpecificationVersion string
}{domain, "Troupe", "Troupe", protocolVersion, "Java Management Extensions", "Oracle Corporation", "1.4"}

// A kind is a type of bean.
type kind struct {
	domain, name, summary string
	// show gives the attributes, and update, if there is one, writes them. Without list there is one such bean.
	show, list, update *ops.Operation
	attributes         []attribute
	methods            []*method
}

func (k *kind) named() bool { return k.list != nil }

// An attribute is a field of what a bean's show gives.
type attribute struct {
	reflect.StructField
	// param is the one of the bean's update that writes it, or nil.
	param *ops.Param
}

// A method is a JMX operation. Those of one name differ in the number of their parameters.
type method struct {
	name   string
	op     *ops.Operation
	params []*ops.Param
}

type offered struct {
	operation string
	forms     []string
}

func offer(operation string, forms ...string) offered { return offered{operation, forms} }

func newKind(name, summary, show, list string, offers ...offered) *kind {
	k := &kind{domain: domain, name: name, summary: summary, show: ops.Lookup(show), list: ops.Lookup(list)}
	for _, o := range offers {
		for _, form := range o.forms {
			k.methods = append(k.methods, k.newMethod(ops.Lookup(o.operation), form))
		}
		if o.forms[0] == "update" {
			k.update = ops.Lookup(o.operation)
		}
	}
	k.attributes = attributesOf(k.show.Output)
	for i, a := range k.attributes {
		if key := jsonName(a.StructField); k.update != nil && key != "name" {
			k.attributes[i].param = k.update.Param(key)
		}
	}
	return k
}

func (k *kind) newMethod(op *ops.Operation, form string) *method {
	name, params, short := strings.Cut(strings.TrimSuffix(form, ")"), "(")
	m := &method{name: name, op: op}
	for i, p := range op.Params {
		if !short && (p.Name != "name" || !k.named()) {
			m.params = append(m.params, &op.Params[i])
		}
	}
	for _, param := range strings.FieldsFunc(params, func(r rune) bool { return r == ',' }) {
		if op.Param(param) == nil {
			panic(fmt.Sprintf("%s: %s has no parameter %q", form, op.Name, param))
		}
		m.params = append(m.params, op.Param(param))
	}
	return m
}

func attributesOf(t reflect.Type) (attributes []attribute) {
	for _, f := range fieldsOf(t) {
		attributes = append(attributes, attribute{StructField: f})
	}
	return attributes
}

func (k *kind) withOnly(attributes ...string) *kind {
	k.attributes = slices.DeleteFunc(k.attributes, func(a attribute) bool { return !slices.Contains(attributes, a.Name) })
	return k
}

func (k *kind) attribute(name string) *attribute {
	if i := slices.IndexFunc(k.attributes, func(a attribute) bool { return a.Name == name }); i >= 0 {
		return &k.attributes[i]
	}
	return nil
}

// A bean is one of a kind. It need not exist.
type bean struct {
	*kind
	// id is the name of its queue, address or profile.
	id string
}

// keys is its ObjectName after the colon. The canonical order is the alphabet's.
func (b bean) keys(canonical bool) string {
	switch {
	case !b.named():
		return "type=" + b.name
	case canonical:
		return "name=" + quote(b.id) + ",type=" + b.name
	}
	return "type=" + b.name + ",name=" + quote(b.id)
}

func (b bean) objectName(canonical bool) string { return b.domain + ":" + b.keys(canonical) }

// A Place is where the tree has an operation of the table.
type Place struct {
	// Method is empty if the operation's output is the bean's attributes.
	Method string
	// Params are the method's, in order, and Signature has their Java types.
	Params    []*ops.Param
	Signature string

	kind *kind
}

// Locate finds the form of an operation that has all of its parameters.
func Locate(op *ops.Operation) (_ Place, found bool) {
	for _, k := range kinds {
		if op != nil && k.show == op {
			return Place{kind: k}, true
		}
		if i := slices.IndexFunc(k.methods, func(m *method) bool { return m.op == op }); i >= 0 {
			m := k.methods[i]
			return Place{m.name, m.params, m.signature(), k}, true
		}
	}
	return Place{}, false
}

// Bean is an ObjectName. If there are several beans of the type, name picks one, and is the operation's parameter "name".
func (p Place) Bean(name string) string { return bean{p.kind, name}.objectName(false) }
