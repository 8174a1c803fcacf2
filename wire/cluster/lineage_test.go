package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors/clusterinfo"
)

func (m *member) copyOfData() *member {
	twin := m.add(troupe.Config{})
	twin.Drive = m.Drive.Clone(m.Random)
	return twin
}

func TestACopyOfAMembersDataIsNeverTakenForIt(t *testing.T) {
	for name, restarts := range map[string]int{"of one that runs": 0, "from before its start": 1, "from long ago": 3, "started often": -3} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, 2, troupe.Config{})
			a, b := r.members[0], r.members[1]
			r.Pass(time.Second)
			twin := b.copyOfData()
			for range restarts {
				b.crash()
				r.untilJoined()
			}
			r.partition(twin)
			for range -restarts {
				twin.boot()
				r.Pass(time.Second)
				twin.kill()
			}
			r.partition()
			twin.boot()
			for range 1000 {
				if r.Pass(100 * time.Millisecond); a.sees(twin).State == clusterinfo.Active {
					t.Fatalf("the copy has been let in: %+v", a.status())
				}
			}
			a.untilSees(b, clusterinfo.Active)
			for _, m := range r.members {
				if c := m.status().Conflicts; len(c) != 1 || !strings.Contains(c[0].Detail, "is a copy") {
					t.Errorf("%s has the conflicts %+v", m.address, c)
				}
			}
			twin.stop()
			r.eventually("the conflict has gone", func() bool { return len(a.status().Conflicts)+len(b.status().Conflicts) == 0 })
		})
	}
}

func TestAMemberRestoredFromABackupIsLetInAfterAWhile(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	backup := b.Drive.Clone(r.Random)
	b.crash()
	r.untilJoined()
	b.kill()
	b.Drive = backup
	b.boot()
	r.Pass(10 * time.Second)
	if seen := a.sees(b); seen.State != clusterinfo.Unreachable || !strings.Contains(seen.LastError, "backup") {
		t.Fatalf("at first: %+v", seen)
	}
	a.untilSees(b, clusterinfo.Active)
	if c := a.status().Conflicts; len(c) > 0 {
		t.Fatalf("%+v", c)
	}
}

func TestANodeThatHangsIsReplacedWithinSeconds(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	r.gossip.Patience = time.Minute
	b.kill()
	b.address = "standby:7946"
	b.boot()
	r.Pass(5 * time.Second)
	if seen := a.sees(b); seen.State != clusterinfo.Active || seen.Address != b.address {
		t.Fatalf("%+v", seen)
	}
}
