package actors

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A warrant is what lets a link be open. The directory tests it again whenever the definitions change.
type warrant struct {
	login   *Login
	right   Rights
	address string
	// The link's session or consumer, and how that knows it.
	holder *supervision.Ref
	tag    any
}

// review tells a link's session or consumer of new limits, or with an error to end it.
type review struct {
	tag    any
	limits Limits
	err    *fault.Error
}

func (review) command() {}

// permit passes a request without a login, which is the broker's own.
func (d *directory) permit(who *Login, right Rights, address string) *fault.Error {
	if who == nil {
		return nil
	}
	return d.noteRefusal(who, address, d.Definitions().Check(who, right, address))
}

func (d *directory) noteRefusal(who *Login, address string, err *fault.Error) *fault.Error {
	if err != nil {
		d.Notify(Notice{Type: PermissionDenied, Address: address, User: who.User, Connection: who.Connection, Detail: err.Detail})
	}
	return err
}

// permitLink comes before any lookup that could say what exists. It returns the
// address that the right is needed on: a queue's own, by whatever name it is reached.
func (d *directory) permitLink(request resolve, to destination) (warrant, *fault.Error) {
	w := warrant{login: request.login, right: Read, address: to.name, holder: request.replyTo, tag: request.tag}
	if q := d.queues[to.name]; q != nil && to.queue == "" {
		w.address = q.address
	}
	if request.role == producerRole {
		w.right = Write
	}
	if err := d.permit(w.login, w.right, w.address); err != nil {
		return w, cmp.Or(d.Definitions().Check(w.login, w.right, to.name), err) // As if there were no such queue.
	}
	switch {
	case w.address == ManagementAddress && (w.right != Write || to.queue != "" || to.kind == topicKind):
		return w, fault.New(fault.WrongKind, "%s only takes requests; give a queue of your own to reply to", ManagementAddress)
	case w.address == ManagementAddress && d.management == nil:
		return w, fault.New(fault.NotFound, "this broker takes no management requests")
	case w.address == NotificationAddress && w.right == Write && !w.login.Trusted:
		return w, fault.New(fault.Forbidden, "only the broker sends to %s", NotificationAddress)
	}
	return w, nil
}

// mayOwnQueue is for a link that is about to create one.
func (d *directory) mayOwnQueue(who *Login) *fault.Error {
	if who == nil {
		return nil
	}
	if u := d.Definitions().User(who.User); u != nil && u.MaxQueues > 0 && d.queuesBy[who.User] >= u.MaxQueues {
		return fault.New(fault.LimitExceeded, "the user %q has created its limit of %d queues; delete one, or raise max_queues", u.Name, u.MaxQueues)
	}
	return nil
}

// maySubscribeAs is for a link that is about to create a subscription of that name.
func (d *directory) maySubscribeAs(s search, queue string) *fault.Error {
	if s.login == nil {
		return nil
	}
	return d.noteRefusal(s.login, queue, d.Definitions().CheckQueueName(s.login, Create, queue, s.name))
}

func (l *Login) name() string {
	if l == nil {
		return ""
	}
	return l.User
}

// watchOver returns the limits that the link starts with.
func (d *directory) watchOver(u *use, w warrant) Limits {
	if w.login == nil {
		return Limits{}
	}
	d.created++
	u.warrant, u.key = w, d.created
	d.links.Add(u.key, u)
	return d.Definitions().LimitsOf(w.login.User)
}

func (d *directory) define(ctx *supervision.Context, next *Definitions, reviews *outbox) {
	before := d.definitions.Swap(next)
	d.entries = append(d.entries, before.changesTo(next.Defined)...)
	for _, link := range d.links.All() {
		u := *link
		r := review{u.tag, next.LimitsOf(u.login.User), next.Check(u.login, u.right, u.address)}
		if r.err != nil || r.limits != before.LimitsOf(u.login.User) {
			u.unanswered.release()
			reviews.post(u.holder, r)
		}
	}
	if d.redefined != nil {
		reviews.post(d.redefined, next)
	}
	if !reflect.DeepEqual(before.settings, next.settings) || !slices.Equal(before.Rules, next.Rules) {
		d.applySettings(ctx)
	}
}

// newPolicy has an address or a queue look at the settings again.
type newPolicy struct{}

func (d *directory) applySettings(ctx *supervision.Context) {
	d.tellGate(newPolicy{})
	for _, entry := range d.inOrder.All() {
		n := *entry
		n.ref.Post(newPolicy{})
		if after := d.settings().policy(n.name).deleteAfter; after != n.deleteAfter && n.outbox == nil {
			n.deleteAfter = after
			n.disturb()
			d.awaitIdleness(ctx, n)
		}
	}
	for _, q := range d.allQueues.All() {
		d.classify(*q)
		(*q).ref.Post(newPolicy{})
	}
	d.reclassify()
}

// dropping is an operator's end of a subscription that has no name.
type dropping struct {
	queue   *queueInfo
	replyTo supervision.Recipient
}

func (d *directory) drop(m dropping) {
	for _, link := range d.links.All() {
		if u := *link; u.subscription == m.queue {
			if u.dropped != nil {
				break
			}
			u.dropped = m.replyTo
			u.unanswered.release()
			var reviews outbox
			reviews.post(u.holder, review{err: fault.New(fault.NotFound, "an operator has dropped the subscription")})
			d.confirm(supervision.RecipientFunc(func(any) {}), &reviews)
			return
		}
	}
	m.replyTo.Post(Done{Err: fault.New(fault.NotFound, "the subscription has ended")})
}

func (d *directory) noteConsumer(what NoticeType, u *use) {
	if u.key != 0 && u.right == Read {
		d.Notify(Notice{Type: what, Address: u.address, Queue: cmp.Or(u.queue, u.subscription).name, User: u.login.User, Connection: u.login.Connection})
	}
}
