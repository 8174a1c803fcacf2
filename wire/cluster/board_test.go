package cluster_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
)

func (m *member) probe() *cluster.Probe { return cluster.NewProbe(m.accept) }

func TestEveryMemberEndsWithWhatIsPosted(t *testing.T) {
	for seed := range uint64(4) {
		r := newRig(t, seed, 3, troupe.Config{})
		a, b, c := r.members[0].probe(), r.members[1].probe(), r.members[2].probe()
		want := map[string]string{}
		for range 400 {
			key := fmt.Sprint(r.Random.IntN(60))
			switch n := r.Random.IntN(100); {
			case n < 60:
				want["a/"+key] = strings.Repeat(key, r.Random.IntN(3)*r.Random.IntN(8000))
				a.Post(key, want["a/"+key])
			case n < 85:
				delete(want, "a/"+key)
				a.Withdraw(key)
			case n < 96:
				r.Pass(time.Duration(r.Random.Int64N(int64(time.Second))))
			case n < 98:
				r.cutLines()
			case n < 99:
				r.partition(r.members[r.Random.IntN(3)])
			default:
				r.partition()
			}
		}
		r.partition()
		r.eventually("the copies are right", func() bool { return b.Has(want) && c.Has(want) })
		r.members[0].crash()
		r.eventually("a new incarnation has replaced them", func() bool { return b.Has(nil) && c.Has(nil) })
	}
}

func TestAWaitEndsWhenAllHaveActedOrInTime(t *testing.T) {
	r := newRig(t, 1, 3, troupe.Config{})
	a, b := r.members[0].probe(), r.members[1].probe()
	b.Slow = true
	wait := func(value string, meanwhile func()) time.Duration {
		began, seen := r.Clock.Elapsed(), false
		a.Post("k", value)
		a.WhenSeen(func() { seen = true })
		r.Clock.AfterFunc(500*time.Millisecond, meanwhile)
		r.Until("the wait has ended", func() bool { return seen })
		return (r.Clock.Elapsed() - began).Truncate(100 * time.Millisecond)
	}
	if took := wait("1", b.Release); took != 500*time.Millisecond {
		t.Errorf("with a peer that acts in 500ms, it took %v", took)
	}
	if took := wait("2", func() {}); took != 2*time.Second {
		t.Errorf("with a peer that never acts, it took %v", took)
	}
}

func TestAPeerThatDoesNotReadCostsLittleAndIsCut(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0].probe(), r.members[1].probe()
	r.Pass(time.Second)
	for _, c := range r.Cables {
		c.Stalled = true
	}
	var value string
	for i := range 1000 {
		value = fmt.Sprintf("%010000d", i)
		a.Post("k", value)
		r.Pass(time.Millisecond)
	}
	if backlog := a.BacklogBytes(); backlog > 50_000 {
		t.Fatalf("%d bytes wait for it", backlog)
	}
	r.eventually("a new line has brought the last value", func() bool { return b.Has(map[string]string{"a/k": value}) })
	if b.Changes != 1 {
		t.Errorf("it heard of %d changes", b.Changes)
	}
}

func TestAPostingThatIsTooLargeIsAStatus(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0].probe(), r.members[1].probe()
	a.Post("large", strings.Repeat("v", 256<<10+1))
	a.Post("largest", strings.Repeat("v", 256<<10))
	r.eventually("the other has come", func() bool { return len(b.Heard["a/largest"]) > 0 })
	if said := r.members[0].status().Self.LastError; len(b.Heard) != 1 || !strings.Contains(said, `"probe/large"`) {
		t.Fatalf("%d have come, and the status says %q", len(b.Heard), said)
	}
}

// silence is a stranger's end of a connection.
type silence struct{ closed bool }

func (*silence) Input([]byte)                      {}
func (*silence) Output([]byte, int) ([]byte, bool) { return nil, false }
func (s *silence) Closed(error)                    { s.closed = true }

func TestAStrayStreamIsClosedAndDisturbsNothing(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{ClusterSecret: "s"})
	a, b := r.members[0], r.members[1]
	before := a.sees(b)
	for _, text := range []string{"", "TR", "GET / HTTP/1.1\r\n", "TRMB\x02", "TRMB\x01\xff\xff\xff\xff", "TRMB\x01\x00\x00\x00\x02{]", "TRMB\x01\x00\x00\x00\x02{}"} {
		stranger := &silence{}
		near := b.Plug(func(supervision.Stream) supervision.Handler { return stranger })
		near.Connect(a.Node, a.accept)
		near.Other.Arrive([]byte(text))
		r.eventually(fmt.Sprintf("the stream of %q is closed", text), func() bool { return stranger.closed })
	}
	if now := a.sees(b); now.State != clusterinfo.Active || !now.Since.Equal(before.Since) || now.LastError != before.LastError {
		t.Fatalf("%+v has become %+v", before, now)
	}
}

func TestAMemberWithAnotherSecretIsKeptOut(t *testing.T) {
	r := newRig(t, 1, 1, troupe.Config{ClusterSecret: "s"})
	a, b := r.members[0], r.add(troupe.Config{ClusterSecret: "t"})
	b.boot()
	r.Pass(10 * time.Second)
	for _, seen := range []clusterinfo.Member{a.sees(b), b.sees(a)} {
		if seen.State != clusterinfo.Unreachable || !strings.Contains(seen.LastError, "cluster secret") {
			t.Errorf("%+v", seen)
		}
	}
}
