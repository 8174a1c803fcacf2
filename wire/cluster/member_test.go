package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors/clusterinfo"
)

func (m *member) untilSees(other *member, state clusterinfo.State) {
	m.Helper()
	m.eventually(m.address+" sees "+other.address+" as "+string(state), func() bool { return m.sees(other).State == state })
}

func TestMembersFindEachOtherAndFallSilent(t *testing.T) {
	r := newRig(t, 1, 3, troupe.Config{ClusterSecret: "s"})
	a, b := r.members[0], r.members[1]
	r.Pass(5 * time.Second)
	if seen := a.sees(b); seen.State != clusterinfo.Active || len(seen.ClientURLs) != 1 || seen.ID != b.status().Self.ID {
		t.Fatalf("a sees %+v", seen)
	}
	before := a.status().Totals
	r.Pass(time.Minute)
	if now := a.status().Totals; now != before || len(r.Cables) != 6 {
		t.Fatalf("with nothing to tell, %+v became %+v, over %d ends of connections", before, now, len(r.Cables))
	}
}

func TestMembersMeetAgainAfterFaults(t *testing.T) {
	for seed := range uint64(5) {
		r := newRig(t, seed, 3, troupe.Config{})
		a, b := r.members[0], r.members[1]
		id := b.status().Self.ID
		b.crash()
		r.untilJoined()
		r.partition(a)
		a.untilSees(b, clusterinfo.Unreachable)
		r.Pass(time.Minute)
		r.partition()
		r.untilJoined()
		r.cutLines()
		r.Pass(time.Second)
		r.untilJoined()
		b.kill()
		b.address = "standby:7946"
		b.boot()
		began := r.Clock.Elapsed()
		r.untilJoined()
		if s := a.status(); len(s.Members) != 2 || a.sees(b).ID != id || a.sees(b).Address != b.address || r.Clock.Elapsed()-began > 5*time.Second {
			t.Fatalf("%v after a failover: %+v", r.Clock.Elapsed()-began, s)
		}
		if conflicts := slices.Concat(a.status().Conflicts, b.status().Conflicts); len(conflicts) > 0 {
			t.Fatalf("a failover is taken for %+v", conflicts)
		}
	}
}

func TestOnlyADrainedMemberLeavesForGood(t *testing.T) {
	r := newRig(t, 1, 3, troupe.Config{})
	a, b := r.members[0], r.members[1]
	b.stop()
	if seen := a.sees(b); seen.State != clusterinfo.Unreachable {
		t.Fatalf("just after a stop: %+v", seen)
	}
	b.boot()
	b.setDraining(true)
	b.crash()
	if !b.Broker.Draining() {
		t.Fatal("a crash has undone the drain")
	}
	r.untilJoined()
	a.untilSees(b, clusterinfo.Drained)
	b.stop()
	r.Pass(time.Second)
	a.crash()
	if seen := a.sees(b); seen.State != clusterinfo.Left {
		t.Fatalf("after a drain and a stop: %+v", seen)
	}
	b.boot()
	b.setDraining(false)
	a.untilSees(b, clusterinfo.Active)
}
