package check

import (
	"slices"
	"testing"
	"time"
)

// A clusterRig is two members, with a producer of the queue "q".
type clusterRig struct {
	*Cluster
	now      time.Duration
	found    []string
	producer *Producer
}

func (r *clusterRig) send(group string) *Message {
	m := &Message{ID: int64(len(r.Senders.sent) + 1), Durable: true, Properties: map[string]any{}}
	if group != "" {
		m.Properties[GroupProperty] = group
	}
	r.producer.Offer(m)
	r.producer.Confirmed(m)
	return m
}

func (r *clusterRig) reader(member string, exclusive bool) *Reader {
	reader := r.Reading(Wish{Consumer: member, Member: member, Source: "q", Exclusive: exclusive})
	reader.Opened()
	return reader
}

func accept(reader *Reader, m *Message) {
	receipt := reader.See(Delivery{Message: m.ID, Durable: true, Properties: m.Properties})
	receipt.Accepting()
	receipt.Accepted()
}

func TestClusterObjectsOnlyWithProof(t *testing.T) {
	splitGroup := func(r *clusterRig) {
		accept(r.reader("ann", false), r.send("g"))
		accept(r.reader("bob", false), r.send("g"))
	}
	swap := func(r *clusterRig) {
		reader, first, second := r.reader("ann", false), r.send(""), r.send("")
		accept(reader, second)
		accept(reader, first)
	}
	for name, c := range map[string]struct {
		play func(r *clusterRig)
		want []string
	}{
		"once":  {func(r *clusterRig) { accept(r.reader("ann", false), r.send("")) }, nil},
		"never": {func(r *clusterRig) { r.send("") }, []string{Lost}},
		"at both": {func(r *clusterRig) {
			m := r.send("")
			accept(r.reader("ann", false), m)
			accept(r.reader("bob", false), m)
		}, []string{Duplicated}},
		"swapped":                {swap, []string{Reordered}},
		"swapped beside another": {func(r *clusterRig) { r.reader("bob", false); swap(r) }, nil},
		"split":                  {splitGroup, []string{RuleBroken}},
		"split in a partition":   {func(r *clusterRig) { r.Trouble(true); splitGroup(r) }, nil},
		"split long after one": {func(r *clusterRig) {
			r.Trouble(false)
			r.now += time.Hour
			splitGroup(r)
		}, []string{RuleBroken}},
		"past an exclusive consumer": {func(r *clusterRig) {
			r.reader("ann", true)
			r.now += time.Minute
			accept(r.reader("bob", false), r.send(""))
		}, []string{RuleBroken}},
		"back and forth": {func(r *clusterRig) {
			m := r.send("")
			accept(r.reader("ann", false), m)
			for _, member := range []string{"ann", "bob", "ann", "bob"} {
				r.Entered(m.ID, "q", member)
			}
		}, []string{Restless}},
	} {
		r := &clusterRig{}
		r.Cluster = NewCluster(func() time.Duration { return r.now }, func(check string, _ int64, _ string) { r.found = append(r.found, check) })
		r.Joined()
		r.Joined()
		r.producer = r.Senders.Producing("q", 100, 0, true)
		c.play(r)
		if r.Finish(); !slices.Equal(r.found, c.want) {
			t.Errorf("%s: got %v, want %v", name, r.found, c.want)
		}
	}
}
