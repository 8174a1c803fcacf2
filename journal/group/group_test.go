package group_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
)

func (m *machine) filesEnding(suffix string) (files []journal.FileInfo) {
	return slices.DeleteFunc(m.drive.Files(), func(f journal.FileInfo) bool { return !strings.HasSuffix(f.Name, suffix) })
}

func TestFollowersReclaimAndCompactAsTheLeaderDoes(t *testing.T) {
	l := running(t, 1, "abc")
	l.write(2000)
	l.Advance(10 * time.Second)
	for _, m := range l.machines {
		if len(m.filesEnding(".arc")) == 0 || m.drive.UsedBytes() > 1200<<10 {
			t.Errorf("3 MB have passed, and %s has %d bytes in %v", m.name, m.drive.UsedBytes(), m.drive.Files())
		}
	}
	l.verifyAll()
}

func TestAnotherServesSoonAfterAKill(t *testing.T) {
	l := running(t, 2, "abc")
	for range 4 {
		l.write(100)
		l.Advance(time.Second)
		old, killedAt := l.active(), l.Clock.Elapsed()
		old.kill()
		l.awaitActive()
		if took := l.Clock.Elapsed() - killedAt; took > 500*time.Millisecond {
			t.Errorf("it took %v of simulated time", took)
		}
		if lags := l.active().status().Members; slices.ContainsFunc(lags, func(m group.Member) bool { return m.LagBatches > 2 }) {
			t.Errorf("all were up to date, and now: %+v", lags)
		}
		l.write(20)
		old.start()
		l.settle()
	}
	l.verifyAll()
}

func TestNothingIsConfirmedWithoutAMajority(t *testing.T) {
	l := running(t, 3, "abcde")
	l.write(20)
	l.Advance(time.Second)
	followers := l.followers()
	followers[0].cut, followers[1].cut = true, true
	l.write(20)
	l.Advance(time.Second)
	followers[2].cut = true
	before := l.confirmed
	l.load(5 * time.Second)
	if l.confirmed != before || l.active() != nil {
		t.Fatalf("%d were confirmed by two of five", l.confirmed-before)
	}
	for _, m := range followers {
		m.cut = false
	}
	l.write(20)
	l.verifyAll()
}

func TestALeaderThatWasCutOffLosesWhatOnlyItHad(t *testing.T) {
	l := running(t, 4, "abc")
	old := l.active()
	old.cut = true
	l.write(30)
	old.cut = false
	l.verifyAll()
}

func TestANodeThatIsFarBehindTakesASnapshot(t *testing.T) {
	l := running(t, 5, "abc")
	late := l.followers()[0]
	late.kill()
	l.Advance(10 * time.Second)
	l.write(1500)
	if used := l.active().drive.UsedBytes(); used > 1500<<10 {
		t.Errorf("the leader keeps %d bytes", used)
	}
	late.start()
	l.write(200)
	l.verifyAll()
}

func TestANewLeaderHasKeptTheLogForTheNodeThatLags(t *testing.T) {
	l := newLab(t, 18, "abc")
	for _, m := range l.machines {
		m.config.KeepBytes = 1 << 30
	}
	l.startAll()
	l.settle()
	leader, late := l.active(), l.followers()[0]
	late.kill()
	l.write(600)
	leader.kill()
	late.start()
	node := late.life.node
	l.write(20)
	if late.life.node != node {
		t.Error("it was opened again, as for a snapshot")
	}
}

func TestAGroupOutlastsItsFounderBeforeAllAreFilled(t *testing.T) {
	l := newLab(t, 19, "abc")
	l.startAll()
	founder, unfilled := l.machine("a"), l.machine("c")
	l.await("the founding", func() bool { return len(founder.filesEnding(".seg")) > 0 })
	unfilled.kill()
	l.write(20)
	if len(unfilled.filesEnding(".seg")) > 0 {
		t.Fatal("it was filled too soon for this test")
	}
	founder.kill()
	unfilled.start()
	l.write(20)
}

// The wiped node is all that the third could be elected by, and the third lacks confirmed records.
func TestAWipedNodeCannotVoteTheGroupIntoLosingData(t *testing.T) {
	l := running(t, 6, "abc")
	leader, wiped, behind := l.active(), l.followers()[0], l.followers()[1]
	behind.kill()
	l.write(100)
	leader.kill()
	wiped.wipe()
	wiped.start()
	behind.start()
	l.Advance(20 * time.Second)
	if l.active() != nil {
		t.Fatalf("%s serves", l.active().name)
	}
	leader.start()
	l.write(20)
	l.verifyAll()
}

func TestTwoWipedNodesFoundNoGroupOfTheirOwn(t *testing.T) {
	l := running(t, 7, "abc")
	l.write(20)
	l.machine("a").wipe()
	l.machine("b").wipe()
	l.startAll()
	l.Advance(20 * time.Second)
	if l.active() != nil || len(l.machine("a").filesEnding(".seg")) > 0 {
		t.Fatal("they have")
	}
}

func TestDamageIsRepairedAndTheNodeDoesNotLeadMeanwhile(t *testing.T) {
	for name, harm := range map[string]func(m *machine){
		"archive": func(m *machine) { m.drive.FlipBit(m.filesEnding(".arc")[0].Name, 200, 1) },
		"window": func(m *machine) {
			for _, f := range m.filesEnding(".seg") {
				m.drive.FlipBit(f.Name, 20, 1)
			}
		},
		"missing file": func(m *machine) { m.drive.Delete(m.filesEnding(".arc")[0].Name) },
		"manifest":     func(m *machine) { m.drive.Delete(journal.ManifestName) },
		"state":        func(m *machine) { m.drive.Delete(journal.StateName) },
		"state and manifest": func(m *machine) {
			m.drive.Overwrite(journal.StateName, 0, make([]byte, 2*journal.BlockBytes))
			m.drive.Delete(journal.ManifestName)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := running(t, 8, "abc")
			l.write(600)
			l.Advance(10 * time.Second)
			leader, victim := l.active(), l.followers()[0]
			victim.kill()
			harm(victim)
			victim.start()
			l.await("the damage to be found", func() bool {
				return victim.status().State == group.Repairing || victim.status().State == group.Joining
			})
			leader.kill()
			l.Advance(5 * time.Second)
			if l.active() == victim {
				t.Fatal("the damaged node serves")
			}
			leader.start()
			l.write(20)
			l.verifyAll()
		})
	}
}

func TestTwoDamagedNodesAreRepairedInTurn(t *testing.T) {
	l := running(t, 9, "abc")
	l.write(600)
	l.Advance(10 * time.Second)
	for _, m := range l.followers() {
		m.kill()
		m.drive.FlipBit(m.filesEnding(".arc")[0].Name, 200, 1)
		m.start()
	}
	l.Advance(10 * time.Second)
	l.verifyAll()
}

func (l *lab) change(ask func(node *group.Node, done func(error))) (err error) {
	l.t.Helper()
	answered := false
	ask(l.awaitActive().life.node, func(result error) { answered, err = true, result })
	l.await("an answer", func() bool { return answered })
	return err
}

func (l *lab) add(name string) error {
	return l.change(func(n *group.Node, done func(error)) { n.Add(peers(name)[0], done) })
}

func (l *lab) remove(name string) error {
	return l.change(func(n *group.Node, done func(error)) { n.Remove(name, done) })
}

func TestEveryMemberCanBeReplaced(t *testing.T) {
	l, names := running(t, 10, "abc"), "abc"
	for _, fresh := range []string{"d", "e", "f"} {
		l.write(100)
		if err := l.add(fresh); err != nil {
			t.Fatal(err)
		}
		names += fresh
		l.addMachine(fresh, names).start()
		l.settle()
		old := l.machine(names[:1])
		if l.active() == old {
			old.life.node.HandOver(fresh)
			l.await("the hand-over", func() bool { return l.active() == l.machine(fresh) })
		}
		if err := l.remove(old.name); err != nil {
			t.Fatal(err)
		}
		l.await("the old member to end", func() bool { return old.ended != nil })
		if !strings.Contains(old.ended.Error(), "not a member") {
			t.Errorf("it says %v", old.ended)
		}
		names = names[1:]
	}
	l.verifyAll()
}

// Followers count votes by the roster that they know to be committed, so the answer must wait until they do.
func TestARemovalHoldsIfTheLeaderDiesAsItAnswers(t *testing.T) {
	for seed := range uint64(8) {
		l := running(t, seed, "abcd")
		gone := l.followers()[0]
		gone.kill()
		l.write(5)
		if err := l.remove(gone.name); err != nil {
			t.Fatal(err)
		}
		l.active().kill()
		l.awaitActive()
	}
}

func TestACommittedChangeIsNotAnsweredAsFailedWhenTheLeadGoes(t *testing.T) {
	l := running(t, 1, "abcde")
	leader, gone, unaware := l.active(), l.followers()[0], l.followers()[1]
	unaware.cut = true
	var answers []error
	leader.life.node.Remove(gone.name, func(err error) { answers = append(answers, err) })
	l.await("the commit", func() bool { return len(leader.status().Members) == 4 })
	if len(answers) > 0 {
		t.Fatalf("it was answered too soon for this test: %v", answers)
	}
	leader.life.node.HandOver("")
	l.await("an answer", func() bool { return len(answers) > 0 })
	if l.Advance(5 * time.Second); len(answers) != 1 || answers[0] != nil {
		t.Errorf("the answers are %v", answers)
	}
}

func TestChangesThatAreRefused(t *testing.T) {
	l := running(t, 11, "abc")
	leader, followers := l.active(), l.followers()
	followers[0].kill()
	l.Advance(time.Second)
	_, toTheDead := leader.life.node.Successor(followers[0].name)
	for i, err := range []error{l.add("a"), l.remove(leader.name), l.remove(followers[1].name), toTheDead} {
		if !errors.Is(err, group.ErrBadChange) {
			t.Errorf("change %d: %v", i, err)
		}
	}
	if err := l.remove("z"); !errors.Is(err, group.ErrUnknownMember) {
		t.Error(err)
	}
}

func TestANodeThatMissedAChangeMayBeStartedWithTheNewList(t *testing.T) {
	l := running(t, 12, "abc")
	late := l.followers()[0]
	late.kill()
	if err := l.add("d"); err != nil {
		t.Fatal(err)
	}
	l.addMachine("d", "abcd")
	late.config.Peers = peers("abcd")
	l.startAll()
	l.verifyAll()
}

func TestALeaderThatIsStoppedHandsOver(t *testing.T) {
	l := running(t, 13, "abc")
	l.followers()[0].kill() // So its own vote is needed.
	l.write(20)
	old := l.active()
	term := old.status().Term
	old.life.node.Stop()
	l.await("the stop", func() bool { return old.life == nil })
	l.await("another's election", func() bool {
		return slices.ContainsFunc(l.machines, func(m *machine) bool { return m.status().State == group.Leading && m.status().Term == term+1 })
	})
}

func (l *lab) runAlone(m *machine) {
	m.life = &life{machine: m}
	m.life.serve(m.drive.Open(m.life.later))
	l.write(300)
	m.kill()
}

func TestAJournalSeedsAGroup(t *testing.T) {
	l := newLab(t, 14, "abc")
	l.runAlone(l.machine("b"))
	l.startAll()
	l.write(20)
	l.verifyAll()
	if _, err := journal.Open(l.machine("a").drive.Open(nil), journal.Options{}); !errors.Is(err, journal.ErrReplica) {
		t.Errorf("opening a replica alone: %v", err)
	}
}

func TestTheLastNodeLeftSeedsANewGroup(t *testing.T) {
	l := running(t, 15, "abc")
	l.write(300)
	l.verifyAll()
	l.machine("a").wipe()
	l.machine("b").wipe()
	l.machine("c").drive.Delete(journal.StateName)
	l.startAll()
	l.write(20)
	l.verifyAll()
}

func TestANodeThatDoesNotBelongIsRefusedWithNoFileChanged(t *testing.T) {
	for _, c := range []struct {
		name, cause string
		prepare     func(m *machine)
	}{
		{"secret", "cluster secret", func(m *machine) { m.config.Secret = "other" }},
		{"secret of a new node", "cluster secret", func(m *machine) { m.wipe(); m.config.Secret = "other" }},
		{"list", "member lists differ", func(m *machine) { m.config.Peers = peers("abcde") }},
		{"list of a new node", "member lists differ", func(m *machine) { m.wipe(); m.config.Peers[2].Address = "c:2" }},
		{"list, alone", "member lists differ", func(m *machine) { m.cut, m.config.Peers = true, peers("acd") }},
		{"another node's directory", `of node "a"`, func(m *machine) { m.drive = m.lab.machine("a").drive.Clone(m.lab.random) }},
		{"another group's directory", "another group", func(m *machine) {
			other := running(m.lab.t, 99, "abc").machine("c")
			other.kill()
			m.drive = other.drive
		}},
		{"a broker's directory", "not this group's", func(m *machine) {
			other := newLab(m.lab.t, 99, "c")
			other.runAlone(other.machine("c"))
			m.drive = other.machine("c").drive
		}},
		{"newer format", "newer format", func(m *machine) {
			m.drive.Overwrite(journal.StateName, 8, []byte{2})
			m.drive.Overwrite(journal.StateName, journal.BlockBytes+8, []byte{2})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := running(t, 16, "abc")
			l.write(50)
			m := l.machine("c")
			m.kill()
			c.prepare(m)
			before := m.contents()
			m.start()
			l.await("the refusal", func() bool { return m.ended != nil })
			if !strings.Contains(m.ended.Error(), c.cause) || m.contents() != before {
				t.Errorf("it says %q; files changed: %v", m.ended, m.contents() != before)
			}
			l.write(20)
		})
	}
}

func TestAFollowerWithAFullDiskSaysSoAndCatchesUp(t *testing.T) {
	l := running(t, 17, "abc")
	full := l.followers()[0]
	full.drive.SetCapacity(1)
	l.await("the complaint", func() bool {
		l.load(100 * time.Millisecond)
		return strings.Contains(full.status().Detail, "no room")
	})
	full.drive.SetCapacity(0)
	l.write(20)
	l.verifyAll()
}

func TestALeaderWhoseFollowersStoreNothingGivesUp(t *testing.T) {
	l := running(t, 20, "abc")
	followers := l.followers()
	keeper := l.active().life.keeper
	for _, m := range followers {
		m.drive.SetCapacity(1)
	}
	l.await("the broker to be ended", func() bool {
		if keeper.open < 20 {
			keeper.append(8)
		}
		return l.active() == nil
	})
	for _, m := range followers {
		m.drive.SetCapacity(0)
	}
	l.write(20)
	l.verifyAll()
}

// GROUP_SEEDS asks for more seeds than the few that are quick.
func TestRandomFaults(t *testing.T) {
	seeds, err := strconv.ParseUint(os.Getenv("GROUP_SEEDS"), 10, 64)
	if err != nil {
		seeds = 6
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed+1), func(t *testing.T) {
			l := newLab(t, seed+1, []string{"abc", "abcde"}[seed%3/2])
			l.startAll()
			for range 25 {
				l.load(time.Duration(l.random.IntN(300)) * time.Millisecond)
				l.Advance(time.Duration(l.random.IntN(4)/3*l.random.IntN(9000)) * time.Millisecond)
				l.injectFault()
			}
			l.heal()
			l.write(10)
			l.verifyAll()
		})
	}
}

func (l *lab) heal() {
	for _, m := range l.machines {
		m.cut = false
	}
	l.startAll()
}

func (l *lab) injectFault() {
	m := l.machines[l.random.IntN(len(l.machines))]
	if active := l.active(); active != nil && l.random.IntN(2) == 0 {
		m = active
	}
	fault := l.random.IntN(10)
	l.t.Logf("at %v, fault %d on %s, after record %d", l.Clock.Elapsed(), fault, m.name, l.lastID)
	switch fault {
	case 0, 1:
		m.kill()
	case 2:
		m.cut = true
	case 3:
		for _, m := range l.machines {
			m.kill()
			m.drive.PowerLoss()
		}
		l.startAll()
	case 4:
		l.heal()
		l.settle()
		l.load(50 * time.Millisecond)
		m.wipe()
		m.start()
	case 5:
		if m == l.active() {
			m.life.node.HandOver("")
		}
	default:
		l.heal()
	}
}
