package config

// An Option is described for the reference and the manual pages.
type Option struct{ Flag, Variable, Key string }

// Options lists the flags of [AddFlags], which have the help. The first two have no key.
func Options() []Option {
	all := []Option{{Flag: "config", Variable: fileVariable}, {Flag: "set"}}
	for _, o := range options {
		all = append(all, Option{o.name, o.variable(), o.key()})
	}
	return all
}

// A FileKey is described for the reference and the manual pages.
type FileKey struct {
	Name, Help string // Help is Markdown.
	Required   bool
	// Keys are those of each item, if it holds a list of definitions.
	Keys []FileKey
}

// Sections lists the definitions of the file, with the keys that its reader takes.
func Sections() (all []FileKey) {
	for _, s := range newDocumentReader().sections {
		all = append(all, s.describe())
	}
	return all
}

func (s *section[T]) describe() FileKey {
	list := FileKey{Name: s.key, Help: keyHelp[s.key]}
	for i, f := range s.fields(new(T)) {
		list.Keys = append(list.Keys, FileKey{Name: f.key, Help: keyHelp[s.key+"."+f.key], Required: i < s.naming})
	}
	return list
}

const patternHelp = "In it, `*` is one word and `#` any number of words. Quote it if it starts with either"

// keyHelp is by SECTION and by SECTION.KEY.
var keyHelp = map[string]string{
	"users":                 "Who may log in. With the first user, everybody has to",
	"users.name":            "the name to log in with; no colon",
	"users.password":        "1 to 72 bytes, taken as written: `007` and `yes` are text. Quote one that has spaces at its ends, a comma or ` #`, or starts with punctuation. Only its hash is stored",
	"users.password_hash":   "a bcrypt hash in its place, as from `troupe user hash`. It spares each start, reload and apply some tens of milliseconds a user",
	"users.certificate":     "the subject of a client certificate that logs in as this user, such as `\"CN=shop\"`. A user needs this, a password or both",
	"users.roles":           "a list of names, to which permissions give rights",
	"users.max_connections": "how many connections it may have. `0`, the default, is any number",
	"users.max_queues":      "how many queues its clients may have created. `0`, the default, is any number",

	"permissions":        "What a role may do. Each gives at least one right, and they only add up",
	"permissions.role":   "who gets the rights",
	"permissions.match":  "a pattern of the addresses that they hold on. " + patternHelp,
	"permissions.create": "`true` lets it create an address, a queue or a named subscription by using it, and unsubscribe",
	"permissions.read":   "`true` lets it consume, subscribe and browse",
	"permissions.write":  "`true` lets it send",
	"permissions.manage": "`true` lets it use the management operations. Those on the whole broker take the pattern `#`",

	"addresses":         "What producers send to. One that is declared is never deleted for being idle",
	"addresses.name":    "its name",
	"addresses.routing": "`multicast`, the default, gives a message to all of its queues; `anycast` to one. It cannot change",
	"addresses.jndi":    "a list of names under which JMS programs look it up",

	"queues":             "What consumers receive from. One that is declared is never deleted for being idle",
	"queues.name":        "its name, which is unique across addresses",
	"queues.address":     "the address or pattern that it is bound to; by default its own name. One that does not exist is created as multicast. It cannot change",
	"queues.filter":      "it gets only the messages that match. A new filter applies to what is sent from then on",
	"queues.durable":     "whether it outlives a restart: `true` by default, unless it is temporary. It cannot change",
	"queues.temporary":   "`true` ends it when its consumers have come and gone",
	"queues.jndi":        "a list of names under which JMS programs look it up",
	"queues.shadow":      "a time, such as `5m`, makes it a shadow queue, which keeps a copy of each message of its address for so long, and creates no address",
	"queues.shadow_size": "a shadow queue's cap, past which the oldest go. `64MiB` by default",

	"settings":                       "How the destinations that match behave. The most specific setting wins, key by key",
	"settings.match":                 "a pattern of names. " + patternHelp,
	"settings.max_size":              "a quota in bytes, or `unlimited` (also `-1`), which is the default and lifts the limit of a less specific setting",
	"settings.max_messages":          "a quota in messages: a number above 0, or `unlimited`, the default",
	"settings.when_full":             "at a quota: `block`, the default, has producers wait for room; `fail` refuses the message; `drop-oldest` and `drop-newest` discard messages",
	"settings.expiry_address":        "the queue that takes expired messages. They are dropped by default, or with `\"-\"`, which lifts a less specific setting",
	"settings.last_value":            "`true` keeps only the newest waiting message for each value of the property `_AMQ_LVQ_NAME`. `false` by default",
	"settings.auto_create":           "`false` refuses a name that does not exist. `true` by default",
	"settings.auto_delete_after":     "how long a queue or topic that was created on first use lasts with no messages, links or subscriptions, such as `90s` or `48h`, or `never`. `1h` by default",
	"settings.clustered":             "`false` keeps the address and its queues out of the cluster: this member neither shares them nor gets other members' messages for them. `true` by default",
	"settings.alert_depth":           "a queue is reported when it holds this many messages. `0`, the default, is never",
	"settings.alert_age":             "a queue is reported when its first message has waited this long. `0`, the default, is never",
	"settings.trace":                 "`false` keeps the address's messages out of the history of what became of them. `true` by default",
	"settings.trace_log":             "`true` also writes their steps to the file of `--trace-log`. `false` by default",
	"settings.trace_log_filter":      "only the messages that match this filter go to that file",
	"settings.max_deliveries":        "how many deliveries of a message may fail before it is dead-lettered: 1 to 65535, or `unlimited`. `10` by default",
	"settings.dead_letter_address":   "the queue that takes dead letters. `DLQ` by default",
	"settings.redelivery_delay":      "the wait after a first failed delivery. `0` by default",
	"settings.redelivery_multiplier": "lengthens the wait with each further failure: from `1`, the default, to `1000`",
	"settings.max_redelivery_delay":  "the longest wait: a time above 0, or `unlimited`. Ten times `redelivery_delay` by default",
	"settings.redelivery_jitter":     "the part by which a wait may vary either way: from `0`, the default, to `1`",
	"settings.duplicate_window":      "how many values of the property `_AMQ_DUPL_ID` an address remembers, up to 1000000. `20000` by default; `0` turns detection off",
	"settings.ack_timeout":           "how long a consumer may hold messages and settle none. `0`, the default, is no limit",
	"settings.when_ack_overdue":      "past that time: `report`, the default, logs a warning; `disconnect` also closes the subscription, which counts as a lost consumer",

	"rules":        "Each copies or moves what is sent to one address to another, in one step with the send. It needs `from` and `to`",
	"rules.name":   "its name",
	"rules.from":   "the source: a queue or a topic. No wildcard, `::`, temporary or `$` name, and no queue of another address",
	"rules.to":     "the target, likewise",
	"rules.filter": "it takes only the messages that match; all by default",
	"rules.move":   "`true` keeps those messages from the source's own queues",

	"bridges":             "Each moves messages between this broker and another. It needs `queue`, `url` and `to`",
	"bridges.name":        "its name",
	"bridges.queue":       "where the messages come from: a queue, a subscription such as `prices::shops`, or `topic://prices`, to which the bridge subscribes durably",
	"bridges.url":         "the far broker: `troupe://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]...]`, or `amqp://`. `troupes://` and `amqps://` have TLS. List every node of a pair or group, but only one member of a cluster",
	"bridges.to":          "the queue or topic that they go to",
	"bridges.pull":        "`false`, the default: `queue` is here, and `to` is at `url`. `true`: the reverse",
	"bridges.filter":      "only the messages that match move. The rest stay in the queue",
	"bridges.paused":      "`true` moves nothing. A file that leaves it out leaves the bridge as an operator has set it",
	"bridges.compress":    "`true` compresses the link. Only between Troupes",
	"bridges.ca":          "a PEM file of the authorities to trust, in place of the system's",
	"bridges.cert":        "a PEM file of a client certificate, which can log in without a password",
	"bridges.key":         "a PEM file of that certificate's key",
	"bridges.server_name": "what the far broker's certificate must name, if not the URL's host",

	"profiles":                           "What JMS calls a connection factory; a client asks for one by name. A number that is `0` or left out sets nothing",
	"profiles.name":                      "its name",
	"profiles.users":                     "a list of those whom the broker holds to its windows and rates",
	"profiles.client_id":                 "the connection's client id",
	"profiles.ack_batch":                 "how many automatic acks a client gathers",
	"profiles.consumer_window":           "the size of the messages that a consumer may hold unacknowledged, from `1KiB` to `64MiB`. One message of any size always fits",
	"profiles.producer_window":           "the size of those that a producer may have unconfirmed, likewise",
	"profiles.consumer_max_rate":         "messages a second, for each consumer",
	"profiles.producer_max_rate":         "messages a second, for each producer",
	"profiles.block_on_ack":              "whether an ack waits for the disk. `true` by default",
	"profiles.block_on_durable_send":     "whether a durable send waits for its confirm. `true` by default",
	"profiles.block_on_non_durable_send": "whether any other send does. `false` by default",
	"profiles.jndi":                      "a list of names under which JMS programs look it up; by default its own",
}
