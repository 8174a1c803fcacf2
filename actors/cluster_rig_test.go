package actors_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/supervision"
)

// A fellow is a rig that is a member of a cluster. The test carries its facts.
type fellow struct {
	*rig
	id        string
	facts     map[string]string
	outboxes  actors.Outboxes
	conflicts actors.Conflicts
	// awaited has its waits if it is patient. Otherwise they end at once.
	patient bool
	awaited []func()
}

func newFellow(t tester, config actors.Config) *fellow { return join(newRig(t, config)) }

// join restarts r as a member.
func join(r *rig) *fellow {
	f := &fellow{rig: r, facts: map[string]string{}}
	r.config.Facts = f
	r.crash()
	f.id = r.connect().xa(actors.XAIdentity, "", 0).Identity
	return f
}

// fellows have the same identity, since all rigs have one seed, and so go by others.
func fellows(t tester, config actors.Config) (a, b *fellow) {
	a, b = newFellow(t, config), newFellow(t, config)
	a.id, b.id = strings.Repeat("a", 16), strings.Repeat("b", 16)
	gossip(a, b)
	return a, b
}

func (f *fellow) Post(message any) {
	switch m := message.(type) {
	case actors.FactList:
		for _, fact := range m {
			if f.facts[fact.Key] = fact.Value; fact.Value == "" {
				delete(f.facts, fact.Key)
			}
		}
	case actors.FactsAwaited:
		if f.awaited = append(f.awaited, m.Seen); !f.patient {
			m.Seen()
		}
	case actors.Outboxes:
		f.outboxes = m
	case actors.Conflicts:
		f.conflicts = m
	}
}

func (f *fellow) restart() {
	f.facts, f.outboxes, f.conflicts = map[string]string{}, nil, nil
	f.crash()
}

func (f *fellow) hear(from *fellow) {
	f.Helper()
	var facts actors.FactList
	for _, key := range slices.Sorted(maps.Keys(from.facts)) {
		facts = append(facts, actors.Fact{Key: key, Value: from.facts[key]})
	}
	answered := false
	f.broker.HearFacts(from.id, facts, true, supervision.RecipientFunc(func(any) { answered = true }))
	if f.settle(); !answered {
		f.Fatal("the facts were not answered")
	}
}

// gossip goes on until nobody has news.
func gossip(all ...*fellow) {
	all[0].Helper()
	for range 10 {
		quiet := true
		for _, f := range all {
			before := maps.Clone(f.facts)
			for _, from := range all {
				if from != f {
					f.hear(from)
				}
			}
			quiet = quiet && maps.Equal(before, f.facts)
		}
		if quiet {
			return
		}
	}
	all[0].Fatal("the members never agree")
}

func (f *fellow) lose(other *fellow, forGood bool) {
	f.broker.LoseMember(other.id, forGood)
	f.settle()
}

func (r *rig) wait(d time.Duration) { r.world.Advance(d) }

func (r *rig) namedQueue(name string) (q actors.Queue, exists bool) {
	r.broker.Queues(actors.Query{Name: name}, supervision.RecipientFunc(func(m any) {
		if found := m.([]actors.Queue); len(found) > 0 {
			q, exists = found[0], true
		}
	}))
	r.settle()
	return q, exists
}

func (r *rig) hasQueue(name string, want bool) actors.Queue {
	r.Helper()
	q, exists := r.namedQueue(name)
	if exists != want {
		r.Fatalf("the queue %q exists: %v", name, exists)
	}
	return q
}

func (r *rig) declareHere(what actors.Declaration) {
	r.Helper()
	what.Adopt = true
	if done := r.order(func(b *actors.Broker, _ string, to supervision.Recipient) { b.Declare(what, to) }, ""); done.Err != nil {
		r.Fatal(done.Err)
	}
}

// inOutbox returns what waits for other, which no client may see.
func (f *fellow) inOutbox(kind string, other *fellow) (messages []*actors.Message) {
	f.Helper()
	f.hasQueue("$outbox."+kind+"."+other.id, true).List(actors.Listing{Limit: 1000}, supervision.RecipientFunc(func(m any) {
		for _, stored := range m.(actors.Listed).Messages {
			messages = append(messages, stored.Message)
		}
	}))
	f.settle()
	return messages
}

func (f *fellow) keepsFor(kind string, other *fellow, want ...string) {
	f.Helper()
	var got []string
	for _, m := range f.inOutbox(kind, other) {
		got = append(got, string(m.Body))
	}
	if !slices.Equal(got, want) {
		f.Fatalf("the outbox has %q, want %q", got, want)
	}
}

// forward does what a link would, but outside a transaction.
func (f *fellow) forward(kind string, to *fellow) *producer {
	f.Helper()
	p := to.producer("$inbox."+kind, func(o *actors.OpenProducer) { o.Transfer = actors.TransferForwarded })
	for _, m := range f.inOutbox(kind, to) {
		moved := &actors.Message{Head: m.Head, Body: m.Body, Format: m.Format, Durable: m.Durable}
		if moved.KeepPast(m); m.Rules != nil {
			moved.Rules = new(*m.Rules)
		}
		p.unsent = append(p.unsent, moved)
	}
	f.order((*actors.Broker).Purge, "$outbox."+kind+"."+to.id)
	return p.send()
}
