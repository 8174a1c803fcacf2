package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

const (
	// mostReasons bounds a diagnosis, which for a topic could otherwise grow with its subscriptions.
	mostReasons = 20
	// mostFeeders is how many of the topics that a wildcard meets are asked about their producers.
	mostFeeders = 100
	// examinedAtOnce bounds the facts that are in memory.
	examinedAtOnce = 256
)

// A further cause needs its name in package admin and in gravestFirst, a function in one of these two lists, and its row in docs/why.md.
var (
	// queueCauses keep one queue's messages from its consumers.
	queueCauses = []func(*queueCase) []admin.Reason{
		whyPaused, whyChanging, whyNotBridged, whyNoConsumer, whyStalled, whyUnmatched, whyUndecided, whyWithheld, whyNotDue,
		whyDraining, whyNotClustered, whyUnreachable, whyLinkDown, whyNotTaken, whyNotForwarded, whyUnmatchedElsewhere,
	}
	// intakeCauses keep messages from getting in. They are given once for all of a topic's subscriptions.
	intakeCauses = []func(*intakeCase) []admin.Reason{whyDiskLow, whyNotPulled, whyFull, whyTargetFull, whyMoved, whyNoMemory}
)

// A queueCase is all that is known of one queue.
type queueCase struct {
	actors.Facts
	queue     actors.Queue
	undecided map[uint64]actors.Undecided
	now       time.Time
	// takesDeadLetters says that having no consumer is its usual state.
	takesDeadLetters bool
	// bridges are those that take from it.
	bridges []admin.Bridge
	cluster clusterCase
}

// An intakeCase is all that is known of the way into some queues.
type intakeCase struct {
	*call
	// full is what those queues have said of themselves.
	full      []actors.Fullness
	addresses []actors.Address
	facts     []actors.AddressFacts
	memory    paging.Usage
}

// onQueueOrTopic leaves the call without a queue if the name is a topic's.
var onQueueOrTopic = guard{"manage on the queue's address, or on the topic", func(c *call, in reflect.Value) (err error) {
	name, isTopic := strings.CutPrefix(field(in, "Name"), actors.TopicPrefix)
	name, isQueue := strings.CutPrefix(name, "queue://")
	switch address, queue, qualified := strings.Cut(name, "::"); {
	case address == "" || qualified && queue == "":
		return invalid("the queue or topic has no name")
	case qualified:
		if c.queue, err = c.permittedQueue(queue); err == nil && c.queue.Address != address {
			return notFound("queue", name)
		}
		return err
	case isTopic:
		return c.mayManage(name)
	}
	if c.queue, err = c.permittedQueue(name); errors.Is(err, fault.NotFound) && !isQueue {
		if _, topicErr := c.findTopic(name); topicErr == nil {
			return nil
		}
	}
	return err
}}

func why(c *call, in bare.Subject) (admin.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(c.ctx, describePatience)
	defer cancel()
	if c.ctx = ctx; c.queue.Name == "" {
		return c.diagnoseTopic(strings.TrimPrefix(in.Name, actors.TopicPrefix))
	}
	cases, err := c.casesOf([]actors.Queue{c.queue})
	if len(cases) == 0 {
		return admin.Diagnosis{}, cmp.Or(err, notFound("queue", in.Name))
	}
	feeders, err := c.feedersOf(c.queue)
	if err != nil {
		return admin.Diagnosis{}, err
	}
	one := cases[0]
	intake, err := c.intakeReasons(feeders, one.Full.Worst)
	out := admin.Diagnosis{Queue: c.queue.Name}
	out.Reasons, out.Omitted = gravest(append(one.reasons(), intake...))
	out.Summary = one.summary(len(out.Reasons) > 0)
	return out, err
}

// diagnoseTopic passes over a subscription whose pattern the caller may not manage.
func (c *call) diagnoseTopic(name string) (admin.Diagnosis, error) {
	out := admin.Diagnosis{Queue: actors.TopicPrefix + name}
	topic, err := c.findTopic(name)
	if err != nil {
		return out, err
	}
	all := len(topic.Queues)
	queues := slices.DeleteFunc(topic.Queues, func(q actors.Queue) bool { return c.mayManage(q.Address) != nil })
	var full []actors.Fullness
	var messages int64
	heldUp := 0
	for some := range slices.Chunk(queues, examinedAtOnce) {
		cases, err := c.casesOf(some)
		if err != nil {
			return out, err
		}
		for _, one := range cases {
			reasons := one.reasons()
			for i := range reasons {
				reasons[i].Queue = one.queue.Key()
			}
			messages, heldUp = messages+one.Messages, heldUp+min(len(reasons), 1)
			out.Reasons = append(out.Reasons, reasons...)
			if i := slices.IndexFunc(one.Full.Worst, func(f actors.Fullness) bool { return f.From == name }); i >= 0 && len(full) < mostReasons {
				full = append(full, one.Full.Worst[i])
			}
		}
		trim(&out)
	}
	intake, err := c.intakeReasons([]actors.Address{topic}, full)
	out.Reasons = append(out.Reasons, intake...)
	trim(&out)
	out.Summary = topicSummary(name, len(queues), all-len(queues), heldUp, messages)
	if all == 0 && slices.ContainsFunc(c.Core.Definitions().Rules, func(r actors.Rule) bool { return r.Source() == name }) {
		out.Summary = fmt.Sprintf("The topic %q has no subscription, so what is sent to it is dropped unless one of its rules takes it.", name)
	}
	return out, err
}

func trim(d *admin.Diagnosis) {
	var omitted int
	d.Reasons, omitted = gravest(d.Reasons)
	d.Omitted += omitted
}

func gravest(reasons []admin.Reason) (_ []admin.Reason, omitted int) {
	slices.SortStableFunc(reasons, func(a, b admin.Reason) int {
		return cmp.Or(cmp.Compare(slices.Index(gravestFirst, a.Cause), slices.Index(gravestFirst, b.Cause)), cmp.Compare(weightOf(b), weightOf(a)))
	})
	kept := min(len(reasons), mostReasons)
	return append([]admin.Reason{}, reasons[:kept]...), len(reasons) - kept
}

// weightOf orders a topic's subscriptions. One queue's reasons are in their order already.
func weightOf(r admin.Reason) int64 {
	if r.Queue == "" {
		return 0
	}
	return r.Messages
}

// casesOf leaves out a queue that has gone meanwhile.
func (c *call) casesOf(queues []actors.Queue) (cases []*queueCase, _ error) {
	facts, err := Gather[actors.Facts](c.ctx, c.Manager, len(queues), func(i int, replyTo supervision.Recipient) { queues[i].Examine(replyTo) })
	var numbers []uint64
	for _, f := range facts {
		if f.Err != nil && f.Err.Code != fault.NotFound {
			err = cmp.Or[error](err, f.Err)
		}
		numbers = append(numbers, mapped(f.Work.Worst, func(w actors.Work) uint64 { return w.Number })...)
	}
	var undecided map[uint64]actors.Undecided
	if err == nil && len(numbers) > 0 {
		undecided, err = Await[map[uint64]actors.Undecided](c.ctx, c.Manager, func(replyTo supervision.Recipient) { c.Core.Undecided(numbers, replyTo) })
	}
	var clustered []clusterCase
	if err == nil {
		clustered, err = c.clusterCases(queues, facts)
	}
	for i, f := range facts {
		if err == nil && f.Err == nil {
			cases = append(cases, &queueCase{f, queues[i], undecided, c.Now(), c.Core.Definitions().TakesDeadLetters(queues[i].Name), c.bridgesFrom(queues[i]), clustered[i]})
		}
	}
	return cases, err
}

func (c *queueCase) reasons() (all []admin.Reason) {
	for _, cause := range queueCauses {
		all = append(all, cause(c)...)
	}
	return c.withoutLocalViews(c.withoutEchoes(all))
}

// feedersOf returns the addresses that send to q.
func (c *call) feedersOf(q actors.Queue) ([]actors.Address, error) {
	if !strings.ContainsAny(q.Address, "*#") {
		return c.Addresses(c.ctx, actors.Query{Name: q.Address})
	}
	keep, err := c.visible(q.Address, true)
	if err != nil {
		return nil, err
	}
	return c.Addresses(c.ctx, actors.Query{Limit: mostFeeders, Keep: keep})
}

func (c *call) intakeReasons(addresses []actors.Address, full []actors.Fullness) (all []admin.Reason, err error) {
	in := &intakeCase{call: c, full: full, addresses: addresses}
	in.facts, err = Gather[actors.AddressFacts](c.ctx, c.Manager, len(addresses), func(i int, replyTo supervision.Recipient) { addresses[i].Examine(replyTo) })
	if err == nil {
		in.memory, err = c.Memory(c.ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, cause := range intakeCauses {
		all = append(all, cause(in)...)
	}
	return all, nil
}
