package actors

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// naming says how a subscription came by its name. The values are stored.
type naming uint8

const (
	// byDestination is that of every queue that a destination names.
	byDestination naming = iota
	// The others are as in [OpenConsumer.Subscription].
	unshared
	shared
)

// A named is the subscription that a consumer asks for.
type named struct {
	queue   string
	naming  naming
	durable bool
	// problem counts only if the request turns out to be for a subscription.
	problem *fault.Error
	relay   bool
}

func newNamed(open OpenConsumer, clientID string) *named {
	n := &named{queue: subscriptionName(clientID, open.Subscription, open.Durable), naming: unshared, durable: open.Durable, relay: open.Relay}
	if open.Shared {
		n.naming = shared
	}
	switch {
	case open.Subscription == "" && !open.Durable && !open.Shared:
		return nil
	case open.Subscription == "" || !open.Durable && !open.Shared || open.Browse && !open.Adapt:
		n.problem = fault.New(fault.InvalidValue, "a subscription with a name is durable, shared or both; only such a one is either, and none is browsed")
	case !open.Shared && clientID == "":
		n.problem = fault.New(fault.InvalidValue, "the durable subscription %.80q needs a client id, unless it is shared", open.Subscription)
	case open.Shared && open.NoLocal:
		n.problem = fault.New(fault.InvalidValue, "a shared subscription cannot be no-local")
	case len(n.queue) > MaxNameBytes:
		n.problem = fault.New(fault.InvalidName, "a subscription's name and its client id have at most %d bytes together", MaxNameBytes)
	}
	return n
}

// subscriptionName is the name of a subscription's queue: [~][CLIENT.]NAME.
func subscriptionName(clientID, name string, durable bool) string {
	var b strings.Builder
	if !durable {
		b.WriteByte('~')
	}
	escape := func(text string) {
		for i, r := range text {
			if r < ' ' || r >= 0x7f && r < 0xa0 || r == '\uFFFD' || strings.ContainsRune(".*#:/%~$", r) {
				_, size := utf8.DecodeRuneInString(text[i:])
				for _, c := range []byte(text[i : i+size]) {
					fmt.Fprintf(&b, "%%%02X", c)
				}
			} else {
				b.WriteRune(r)
			}
		}
	}
	if escape(clientID); clientID != "" {
		b.WriteByte('.')
	}
	escape(name)
	return b.String()
}

func (d *directory) findNamed(ctx *supervision.Context, s search) (*queueInfo, *fault.Error) {
	wish, old := s.named, d.queues[s.named.queue]
	switch {
	case s.kind == queueKind || s.queue != "" || isTemporary(s.name):
		return nil, fault.New(fault.WrongKind, "a subscription with a name is to a topic that is not temporary, which %q is not", s.resolve.destination)
	case old == nil:
		if d.names[wish.queue] != nil || wish.queue == s.name {
			return nil, fault.New(fault.WrongKind, "%q is a topic, so a subscription cannot have that name", wish.queue)
		}
	case old.naming != wish.naming:
		return nil, fault.New(fault.WrongKind, "%q exists, as another kind of queue or subscription; use another name", wish.queue)
	case d.users[old] > 0 && wish.naming == unshared:
		return nil, fault.New(fault.InUse, "the subscription %q has a consumer, and is not shared", wish.queue)
	case old.address == s.name && old.filter.String() == s.filter.text && old.noLocal == s.noLocal:
		return old, nil
	case d.users[old] > 0:
		return nil, fault.New(fault.InUse, "the subscription %q has consumers, so its topic and filter cannot change", wish.queue)
	}
	if err := cmp.Or(d.checkUnreserved(wish.queue), d.mayCreate(s), d.filterMemory.refusal(s.filter)); err != nil {
		return nil, err
	}
	var err *fault.Error
	if old == nil {
		err = cmp.Or(d.mayOwnQueue(s.login), d.maySubscribeAs(s, wish.queue))
	} else {
		err = d.permit(s.login, Create, old.address)
	}
	if err == nil && old != nil {
		err = d.mayEnd(old)
	}
	if err != nil {
		return nil, err
	}
	if err := d.findTopic(ctx, s); err != nil {
		return nil, err
	}
	if old != nil && wish.relay && old.address == s.name && old.noLocal == s.noLocal {
		d.refilter(old, s.filter.compiled)
		return old, nil
	}
	if old != nil {
		d.bury(ctx, queueAt(old.name))
		d.deleteSubscription(ctx, old, nil)
	}
	info := &queueInfo{name: wish.queue, address: s.name, filter: s.filter.compiled, naming: wish.naming, noLocal: s.noLocal, creator: s.login.name()}
	if wish.durable {
		return d.createQueue(ctx, info), nil
	}
	d.addQueue(ctx, d.newQueueHome(info))
	return info, nil
}

// refilter keeps what q holds, which a bridge has yet to deliver.
func (d *directory) refilter(q *queueInfo, to *filter.Filter) {
	d.filterMemory.free(q.filter)
	q.filter = to
	d.cluster.touch(queueAt(q.name))
	if d.bindEverywhere(q, true); q.id != 0 {
		d.journal.Post(&journal.Append{Entries: []journal.Entry{queueEntry(q)}})
	}
}

func isTemporary(name string) bool { return strings.HasPrefix(name, TemporaryPrefix) }

func (d *directory) createTemporary(ctx *supervision.Context, request resolve, answer *resolved) *fault.Error {
	text := request.destination
	if text == "" {
		text = d.newTemporaryName(ctx, request.session, request.role == topicOwnerRole)
	}
	n, topic := d.names[text], request.role == topicOwnerRole
	switch {
	case !isTemporary(text) || nameProblem(text) != "" || isPattern(text):
		return fault.New(fault.InvalidName, "%.80q is not the name of a temporary destination", text)
	case n != nil && (n.outbox == nil || n.topic != topic):
		return fault.New(fault.InUse, "%q exists", text)
	case request.destination != "" && !d.mayReclaim(request.session, text):
		return fault.New(fault.Forbidden, "only the client that was given the name %q can create it again", text)
	case len(d.names)+len(d.queues) >= MaxDestinations:
		return errTooManyDestinations
	}
	if err := cmp.Or(d.permit(request.login, Create, text), d.mayOwnQueue(request.login)); err != nil {
		return err
	}
	if n == nil {
		n = d.addAddress(ctx, text, topic)
	}
	if !topic {
		d.addQueue(ctx, d.newQueueHome(&queueInfo{name: text, address: text, creator: request.login.name()}))
	}
	n.leadTo(nil)
	n.deleteAfter = 0
	d.noteTemporary(n, true)
	n.owner, answer.address, answer.use = request.session, n.addressInfo, d.beginUse(ctx, n, request.replyTo)
	answer.use.owns = true
	d.watchOver(answer.use, warrant{login: request.login, right: Create, address: text, holder: request.replyTo, tag: request.tag})
	return nil
}

func (d *directory) deleteTemporary(n *name) {
	d.forgetName(n)
	d.noteTemporary(n, false)
	if n.queue != nil {
		d.forgetQueue(n.queue)
		n.queue.ref.Post(retire{})
	}
	for _, q := range n.subscribers {
		q.ref.Post(retire{})
	}
}

// errEnded is for the links of an address or queue that has stopped for good. Only
// a temporary one does so under its links, unless the broker is failing.
func errEnded(name string) *fault.Error {
	if !isTemporary(name) {
		return errShuttingDown
	}
	return fault.New(fault.NotFound, "the temporary destination %q has been deleted", name)
}
