package actors_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/supervision/seeded"
)

const closesGroup = actors.GroupSequenceProperty + ":-1"

func TestClosedGroupMayGoToAnotherConsumer(t *testing.T) {
	r := newSmallRig(t)
	a := r.consumer("q", 1)
	r.producer("q").note(
		note{body: "1", group: "g", headers: "JMSXGroupSeq:1"}, note{body: "2", group: "g", headers: closesGroup},
		note{body: "3", group: "g"}, note{body: "4", group: "g"})
	b := r.consumer("q", 1)
	r.holds("q", "2", "3", "4")
	b.expect()
	a.credit(2)
	a.credit(10)
	a.expect("1", "2")
	b.credit(10)
	b.expect("3", "4")
}

// Each run of a group, up to the message that closes it, goes to one consumer, and the runs go in order.
func TestGroupsThatCloseStayInOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := newRig(t, actors.Config{MemoryLimitBytes: rapid.SampledFrom([]int64{8 << 10, 64 << 20}).Draw(t, "memory")})
		var consumers []*consumer
		for range 3 {
			consumers = append(consumers, r.consumer("q", 0, where(rapid.SampledFrom([]string{"", "", "TRUE"}).Draw(t, "filter"))))
		}
		list := notes(40, func(i int, n *note) {
			if n.body, n.group = fmt.Sprint(i), rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "group"); rapid.IntRange(0, 3).Draw(t, "closes") == 0 {
				n.headers = closesGroup
			}
		})
		r.producer("q").note(list...)
		owners := map[string]*consumer{}
		for turn := 0; len(list) > 0; turn++ {
			c := consumers[turn%3]
			if turn < 40 {
				c = rapid.SampledFrom(consumers).Draw(t, "consumer")
			} else if turn > 200 {
				t.Fatalf("stuck: %v", list)
			}
			before := len(c.got)
			c.credit(uint64(before + 2))
			c.credit(uint64(len(c.got)))
			for _, d := range c.got[before:] {
				group := d.Message.Rules.Group
				i := slices.IndexFunc(list, func(n note) bool { return n.group == group })
				if i < 0 || list[i].body != string(d.Message.Body) || owners[group] != nil && owners[group] != c {
					t.Fatalf("%s of group %s came out of turn; left: %v", d.Message.Body, group, list)
				}
				if owners[group] = c; list[i].headers != "" {
					delete(owners, group)
				}
				list = slices.Delete(list, i, i+1)
			}
		}
	})
}

func TestMessageWhoseGroupSequenceCrashesItsQueueIsSetAside(t *testing.T) {
	r := newSmallRig(t)
	c := r.consumer("q", 100)
	r.producer("q").note(note{body: "bad", group: "g", headers: "JMSXGroupSeq:panic"}, note{body: "good", group: "g"})
	r.world.Advance(time.Minute)
	c.expect("good")
	r.holds(actors.DeadLetterQueue, "bad")
}
