package group

import (
	"fmt"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

const (
	// leaseTicks is less than a follower waits, however its ticks fall.
	leaseTicks = electionTicks - 2
	// graceTicks lets a leader that was itself held up renew its lease. It is not serving meanwhile.
	graceTicks = 2 * heartbeatTicks
	// stuckTicks is how long a leader's own disk may take over a write before another is to lead.
	stuckTicks = 15 * electionTicks
)

var errNotLeading = fmt.Errorf("%w: this node does not lead the group", journal.ErrFenced)

type leadState struct {
	term    uint64
	fenced  bool
	readied bool     // the replica has been told to lead
	disk    *ledDisk // once the host has been told
	journal supervision.Recipient

	proposals supervision.FIFO[proposal]
	// reseating is the batch of a change of roster, which Raft must be given without it.
	reseating journal.Proposal
	recent    recentBatches
	keepFrom  uint64

	leaseEnd    time.Duration
	lapsedTicks int
	wroteAt     int
	leaveAt     int

	membership
	snapshots uint64
}

type proposal struct {
	index  uint64
	madeAt int
	done   func(error)
}

func (a *actor) beginLead() {
	a.log.Info("elected to lead the group", "term", a.election.term)
	a.lead = &leadState{term: a.election.term, wroteAt: a.ticks}
	for _, p := range a.links.peers {
		p.follower = follower{needs: a.store.First()}
	}
	if a.self.Flaw != "" { // Found during the election.
		a.leave("", fmt.Errorf("%w: it is damaged", ErrReopen))
	}
	for range heartbeatTicks { // The first heartbeat brings the lease.
		a.raft.Tick()
	}
	a.renewLease()
}

// tendLead ends each turn of a leader.
func (a *actor) tendLead() {
	l := a.lead
	if l == nil || a.ending {
		return
	}
	committed := a.store.Committed()
	for l.proposals.Len() > 0 && l.proposals.At(0).index <= committed {
		l.proposals.Pop().done(nil)
	}
	a.answerChange()
	a.tendFollowers()
	// Once a batch of its own term is committed, so is all that any leader before it has confirmed.
	if !l.readied && !l.fenced && a.store.Term(committed) == l.term && a.ctx.Elapsed() < l.leaseEnd {
		l.readied = true
		a.store.Lead(a.announceLead)
	}
}

func (a *actor) announceLead() {
	l := a.lead
	if l.fenced {
		return
	}
	l.disk = &ledDisk{Disk: a.config.Disk, actor: a.node.ref, term: l.term}
	a.shareFreeBytes()
	a.renewLease()
	a.news.due = true
	a.spreadNews()
	a.config.Elected(l.disk)
}

// renewLease finds the latest heartbeat that a majority has answered.
func (a *actor) renewLease() {
	l := a.lead
	echoOf := func(s seat) time.Duration {
		if s.Voter == a.self.ID {
			return a.ctx.Elapsed() + 1
		}
		if p := a.peerWithID(s.Voter); p != nil {
			return p.echoed
		}
		return 0
	}
	l.leaseEnd = 0
	for _, s := range a.roster.Seats {
		if echo := echoOf(s); echo > 0 && a.roster.majority(func(other seat) bool { return echoOf(other) >= echo }) {
			l.leaseEnd = max(l.leaseEnd, echo+a.config.ElectionTimeout*leaseTicks/electionTicks)
		}
	}
	if l.disk != nil && !l.fenced {
		a.node.leaseEnd.Store(int64(l.leaseEnd))
	}
}

func (a *actor) tickLead() {
	l := a.lead
	a.raft.Tick()
	a.renewLease()
	if l.lapsedTicks++; l.disk == nil || a.ctx.Elapsed() < l.leaseEnd {
		l.lapsedTicks = 0
	}
	if a.store.WaitingBytes() == 0 && a.waiting.Len() == 0 {
		l.wroteAt = a.ticks
	}
	switch {
	case l.lapsedTicks > graceTicks:
		a.reopen("it has lost touch with the majority")
	case a.leaving:
		if a.ticks >= l.leaveAt {
			a.end(a.cause)
		}
	case a.ticks-l.wroteAt > stuckTicks || a.store.Full() != nil && a.ticks-l.wroteAt > electionTicks:
		a.leave("", fmt.Errorf("%w: its disk takes no writes", ErrReopen))
	case a.waitsInVain():
		a.reopen("a majority answers, but stores nothing")
	default:
		a.shareFreeBytes()
		a.limitRetention()
		a.tendMembers()
	}
}

// waitsInVain ends a broker that could neither confirm nor stop. A snapshot that is under way may yet help it.
func (a *actor) waitsInVain() bool {
	waiting := &a.lead.proposals
	return waiting.Len() > 0 && a.ticks-waiting.At(0).madeAt > stuckTicks+electionTicks &&
		a.peerWhere(func(p *peer) bool { return p.departure != nil }) == nil
}

// shareFreeBytes has producers held back by the fullest disk, since a follower that cannot write cannot learn what to free either.
func (a *actor) shareFreeBytes() {
	if a.lead.disk != nil {
		a.lead.disk.peersFreeBytes.Store(a.peersFreeBytes())
	}
}

func (a *actor) peersFreeBytes() int64 {
	least := int64(vastBytes)
	for _, p := range a.links.peers {
		if p.reachable() && a.roster.seat(p.Name).Voter == p.id && p.card().Holding == member {
			least = min(least, p.card().FreeBytes)
		}
	}
	return least
}

func (a *actor) onRequest(r *request) {
	switch l := a.lead; {
	case l.fenced:
		r.done(journal.ErrFenced)
	case r.op.Kind != journal.OpWrite:
		a.store.Serve(r.op, r.done)
	default:
		p, err := a.store.Propose(r.op)
		a.must(err)
		l.proposals.Push(proposal{p.Index, a.ticks, r.done})
		if p.Reseats {
			l.reseating = p
			err = a.raft.ProposeConfChange(&pb.ConfChange{})
		} else {
			err = a.raft.Propose(p.Batch)
		}
		if err != nil {
			a.reopen("it has lost the lead")
		} else if p.Reseats { // The next Propose has to see this roster.
			a.drive()
		}
	}
}

// remember is for each entry that the leader's log takes.
func (l *leadState) remember(e *pb.Entry) {
	if e.GetTerm() != l.term {
		return
	}
	if e.GetIndex() == l.reseating.Index {
		if e.GetType() != pb.EntryConfChange {
			panic("group: Raft has turned a change of members down")
		}
		e.Data, l.reseating = append([]byte(nil), l.reseating.Batch...), journal.Proposal{}
	}
	l.recent.add(e)
}

// fence sees to it that the broker confirms nothing more.
func (a *actor) fence() {
	l := a.lead
	if l == nil || l.fenced {
		return
	}
	l.fenced = true
	a.node.leaseEnd.Store(0)
	if l.disk != nil {
		l.disk.fenced.Store(true)
	}
	for l.proposals.Len() > 0 {
		l.proposals.Pop().done(journal.ErrFenced)
	}
	a.store.Unlead()
	l.endChanges()
}

// handOver reports whether there is a successor, which Raft then brings up to date and has campaign.
func (a *actor) handOver(name string) bool {
	a.fence()
	status := a.describe()
	successor, err := status.successor(name)
	if err != nil {
		if successor, err = status.successor(""); err != nil {
			return false
		}
	}
	a.log.Info("handing the lead over", "to", successor)
	a.raft.TransferLeader(a.peerNamed(successor).id)
	a.lead.leaveAt = a.ticks + electionTicks
	return true
}
