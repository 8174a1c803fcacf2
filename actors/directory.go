package actors

import (
	"maps"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// A role is what somebody wants a destination for.
type role uint8

const (
	producerRole role = iota
	consumerRole
	browserRole
	// moverRole is a queue's, for its dead or expired messages. No setting refuses it.
	moverRole
	// The owners of temporary destinations create them.
	queueOwnerRole
	topicOwnerRole
)

// resolve asks the directory for a destination, which it creates if need be.
type resolve struct {
	login       *Login // nil for a queue
	clientID    string
	destination string
	role        role
	// As in OpenConsumer.
	filter, queueFilter wantedFilter
	named               *named
	noLocal             uint64
	adapt               bool
	pooled              bool   // as in OpenProducer
	linked              string // the queue, for either end of a link between members
	forwards            bool   // its producer has [TransferForwarded]
	tries               int    // see [fellowship.mayRetry]
	session             *supervision.Ref
	replyTo             *supervision.Ref
	tag                 any
	// account is a consumer's. The directory closes it, however the consumer ends.
	account *paging.Account
}

// resolved answers resolve, by pointer.
type resolved struct {
	tag     any
	address *addressInfo // for a producer
	// queue is a consumer's, or the only one that a producer sends to.
	queue  *queueInfo
	use    *use
	limits Limits
	err    *fault.Error
	// What has come of a request that adapts.
	named, browsing bool
}

// shutDown has an actor stop its children in good order, and then itself.
type shutDown struct{}

// The directory owns the names. It creates addresses and queues, binds them to
// each other, supervises them, and deletes those that fall idle.
type directory struct {
	*services
	recovered *recovery // until Started

	names          map[string]*name
	inOrder        paging.Index[*name]
	created        uint64
	queues         map[string]*queueInfo // those that have names
	allQueues      paging.Index[*queueInfo]
	queuesBy       map[string]int // by creator
	links          paging.Index[*use]
	wildcards      []*queueInfo // and the shadows: all that are bound to an address whenever it exists
	lastID         journal.Holder
	users          map[*queueInfo]int // links to those
	producersEnded uint64
	held           *fault.Error // why producers are held back, if they are

	clients
	cluster *fellowship

	entries []journal.Entry // for the names just created

	// wired are the addresses that rules name. wiringIsStale says that the rules, or which of those exist, have changed.
	wired         []*name
	wiringIsStale bool

	gate *addressInfo // nil until it is needed

	stopping bool
	running  int // children that the shutdown waits for
}

func (d *directory) spec() supervision.Spec {
	return supervision.Spec{Kind: "directory", New: func() supervision.Actor { return d }, Undelivered: supervision.RecipientFunc(turnAwayOrder)}
}

func (d *directory) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		d.restore(ctx)
	case resolve:
		d.resolve(ctx, m)
	case planning:
		d.passPlanning(m)
	case findTarget:
		d.findTarget(ctx, m)
	case *client:
		d.identify(ctx, m)
	case unidentify:
		d.unidentify(ctx, m.session)
	case order, inquiry, declaration, addressDeletion, dropping:
		d.manage(ctx, m)
	case *deferredDeletion:
		d.resumeDeletion(ctx, m)
	case journal.Shortage:
		d.onShortage(ctx, m)
	case *use:
		d.endUse(ctx, m)
	case idleCheck:
		d.checkIdleness(ctx, m)
	case idle:
		d.deleteIdle(idleCheck(m))
	case shutDown:
		d.shutDown(ctx)
	case supervision.Down:
		if m.Tag != nil {
			d.Receive(ctx, m.Tag) // What its sender did not live to say.
		} else if m.Final {
			d.running--
		}
	default:
		d.onClusterNews(ctx, message)
	}
}

func (d *directory) Flush(ctx *supervision.Context) {
	if d.keepInStep(ctx); !d.stopping || d.running > 0 {
		return
	}
	d.cluster.stopTimers()
	for _, n := range d.inOrder.All() {
		(*n).disturb() // Its timer would keep the broker's memory for an hour.
	}
	ctx.Stop()
}

func (d *directory) shutDown(ctx *supervision.Context) {
	d.stopping = true
	stop := func(child *supervision.Ref) {
		d.running++
		ctx.Watch(child, nil)
		child.Stop()
	}
	for _, n := range d.inOrder.All() {
		stop((*n).ref)
	}
	for _, queue := range slices.Sorted(maps.Keys(d.queues)) {
		stop(d.queues[queue].ref)
	}
}

// resolve answers through the journal, so that what it names is on disk by
// then, even if it was created for someone else a moment ago.
func (d *directory) resolve(ctx *supervision.Context, request resolve) {
	answer := &resolved{tag: request.tag}
	d.filterMemory.retry(&request.filter)
	d.filterMemory.retry(&request.queueFilter)
	created := d.created
	if answer.err = d.find(ctx, request, answer); d.cluster.mayRetry(&request.tries) {
		ctx.After(hindranceRetry, request)
		return
	}
	if answer.err == nil {
		d.noteUse(ctx, request, answer.use)
	}
	d.wireRules()
	// The reservations end. A queue or a use that keeps a filter has been charged for it.
	d.filterMemory.free(request.filter.compiled)
	d.filterMemory.free(request.queueFilter.compiled)
	replyTo := request.replyTo
	if answer.err != nil {
		replyTo.Post(answer)
		return
	}
	reply := supervision.RecipientFunc(func(outcome any) {
		if _, synced := outcome.(journal.Synced); !synced {
			answer.err = errShuttingDown
		}
		replyTo.Post(answer)
	})
	answerWhenSynced := func() {
		d.journal.Post(&journal.Append{Entries: d.entries, Notify: []supervision.Recipient{reply}})
		d.entries = nil
	}
	if d.cluster != nil && concernsPeers(request, answer, created) {
		answer.use.unanswered = d.awaitPeers(ctx, answerWhenSynced)
	} else {
		answerWhenSynced()
	}
}

func (d *directory) restore(ctx *supervision.Context) {
	d.names, d.queues = map[string]*name{}, map[string]*queueInfo{}
	d.users, d.queuesBy, d.lastID = map[*queueInfo]int{}, map[string]int{}, d.recovered.lastID
	d.journal.Post(journal.Watch{To: ctx.Self()})
	if entries := d.recovered.repairs; len(entries) > 0 {
		d.journal.Post(&journal.Append{Entries: entries})
	}
	if d.recovered.endSalvage(); d.facts != nil {
		d.joinCluster(ctx)
	}
	for _, a := range d.recovered.addresses {
		d.addAddress(ctx, a.name, a.topic).traits = a.traits
	}
	for _, home := range d.recovered.homes {
		if info := home.info; d.names[info.address] == nil && info.needsAddress() {
			d.addAddress(ctx, info.address, info.isSubscription())
		}
		d.addQueue(ctx, home)
	}
	for _, n := range d.inOrder.All() {
		d.awaitIdleness(ctx, *n)
	}
	d.wireRules()
	d.coordinator.Post(d.recovered.runningBranches())
	d.recovered = nil
}

func (d *directory) createTopic(ctx *supervision.Context, topic string) {
	n := d.addAddress(ctx, topic, true)
	d.entries = append(d.entries, addressEntry(n))
}

// openBuiltIn makes one of the broker's own addresses on first use. They are not stored.
func (d *directory) openBuiltIn(ctx *supervision.Context, address string) {
	if isBuiltIn(address) && !isCourier(address) && d.names[address] == nil {
		d.addAddress(ctx, address, address == NotificationAddress)
	}
}

// createQueue makes a durable queue. Its entry reaches the journal before it is
// bound, and so before any record that names it.
func (d *directory) createQueue(ctx *supervision.Context, info *queueInfo) *queueInfo {
	d.lastID++
	info.id = d.lastID
	d.journal.Post(&journal.Append{Entries: append(d.entries, queueEntry(info)), Lazy: true})
	d.entries = nil
	d.addQueue(ctx, d.newQueueHome(info))
	return info
}

func (d *directory) addAddress(ctx *supervision.Context, address string, topic bool) *name {
	info := &addressInfo{name: address, topic: topic, takesRequests: address == ManagementAddress}
	home := &addressHome{services: d.services, info: info}
	d.created++
	n := &name{addressInfo: info, key: d.created, deleteAfter: d.settings().policy(address).deleteAfter}
	if d.cluster != nil {
		n.clustered = d.settings().clusters(address)
		d.cluster.touch(addressAt(address))
	}
	if isInbox(address) {
		home.becomeInbox()
	}
	if !isBuiltIn(address) { // They are most needed when the disk is full.
		home.held = d.held
		d.announce(Notice{Type: AddressAdded, Address: address})
	}
	if d.recovered != nil && d.recovered.histories[address] != nil {
		home.history = d.recovered.histories[address].history
	} else {
		home.history = d.newHistory(address)
	}
	for _, q := range d.wildcards {
		if n.meets(q) {
			home.noteBinding(bind{queue: q, filter: n.filterOf(q)})
		}
	}
	info.ref = d.runtime.NewRef(home.spec())
	home.history.ref = info.ref
	d.journal.Post(journal.Enrol{Holder: home.history.holder, To: info.ref})
	ctx.Adopt(info.ref)
	d.names[address] = n
	d.inOrder.Add(n.key, n)
	d.wiringIsStale = d.wiringIsStale || d.Definitions().RuleNaming(address) != ""
	return n
}

// meets reports whether n sends to a subscription that has a wildcard, to a shadow, or to an outbox.
func (n *name) meets(q *queueInfo) bool {
	if IsOutbox(q.name) {
		_, feeds := n.feeds(q)
		return feeds
	}
	return (n.topic || q.isShadow()) && !isTemporary(n.name) && !isBuiltIn(n.name) && matches(q.address, n.name)
}

// announce keeps quiet about what a start has found.
func (d *directory) announce(n Notice) {
	if d.recovered == nil {
		d.Notify(n)
	}
}

func (d *directory) addQueue(ctx *supervision.Context, home *queueHome) {
	info := home.info
	n := d.names[info.address]
	info.ofTopic = n == nil || n.topic
	d.classify(info)
	d.introduce(ctx, info)
	if info.holder = info.id; info.id == 0 {
		info.holder = journal.Holder(d.ids.take(1))
	}
	info.ref = d.runtime.NewRef(home.spec())
	home.store.account = paging.NewAccount(info.ref)
	d.journal.Post(journal.Enrol{Holder: info.holder, To: info.ref})
	d.created++
	info.key = d.created // Before the queue runs, since its reports have it.
	ctx.Adopt(info.ref)
	if d.allQueues.Add(info.key, info); info.address == NotificationAddress {
		d.listeners.Add(1) // Before the notice, which wakes whoever publishes.
	}
	switch {
	case info.name == "" || info.isShadow():
	case info.isSubscription():
		if n.addUser(); !info.ofTopic {
			n.subscribers = append(n.subscribers, info)
		}
	default:
		n.queue = info
	}
	if info.name != "" {
		if d.queues[info.name] = info; info.creator != "" {
			d.queuesBy[info.creator]++
		}
		d.announce(Notice{Type: QueueCreated, Address: info.address, Queue: info.name, User: info.creator})
	}
	if !info.needsAddress() {
		d.wildcards = append(d.wildcards, info)
	}
	d.bindEverywhere(info, false)
	d.noteQueue(info, true)
}

func (d *directory) bindEverywhere(q *queueInfo, again bool) {
	if d.filterMemory.charge(q.filter); isPattern(q.address) {
		q.filter = q.filter.ForManyIndexes() // Each topic that matches has one.
	}
	for _, a := range d.addressesOf(q) {
		a.rebind(bind{q, a.filterOf(q), again})
	}
}

// forgetQueue undoes the bookkeeping of addQueue.
func (d *directory) forgetQueue(q *queueInfo) {
	d.allQueues.Remove(q.key)
	d.noteQueue(q, false)
	if d.filterMemory.free(q.filter); q.address == NotificationAddress {
		d.listeners.Add(-1)
	}
	if q.name == "" {
		return
	}
	delete(d.queues, q.name)
	if d.queuesBy[q.creator]--; d.queuesBy[q.creator] <= 0 {
		delete(d.queuesBy, q.creator)
	}
	d.announce(Notice{Type: QueueDestroyed, Address: q.address, Queue: q.name})
}

func (d *directory) forgetName(n *name) {
	n.disturb()
	delete(d.names, n.name)
	d.inOrder.Remove(n.key)
	d.noteEndOfName(n)
	n.ref.Post(retire{})
	d.announce(Notice{Type: AddressRemoved, Address: n.name})
}

func (d *directory) addressesOf(q *queueInfo) (found []*name) {
	if n := d.names[q.address]; n != nil {
		return []*name{n}
	}
	if !isPattern(q.address) {
		return nil
	}
	for _, n := range d.inOrder.All() {
		if (*n).meets(q) {
			found = append(found, *n)
		}
	}
	return found
}
