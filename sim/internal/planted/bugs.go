package main

import "github.com/troupemq/troupe/sim/internal/check"

// A bug is one edit to the production code.
type bug struct {
	name, breaks string
	// check is the checker that has to be the first to object, under some seed.
	check string
	// old occurs exactly once in file, whose path starts at the module's root.
	file, old, new string
}

// shrunkBug is the one whose failure is also shrunk.
const shrunkBug = "ack-not-journalled"

var bugs = []bug{
	// The journal.
	{"journal-confirms-early", "the journal confirms a batch once it is submitted", check.Lost,
		"journal/commit.go", ".needs <= a.durable.sequence", ".needs <= a.written.sequence"},
	{"writes-taken-in-order", "a finished write is taken for the oldest one in flight", check.Unexpected,
		"journal/commit.go", "b.done = true", "(*a.commit.inFlight.At(0)).done = true"},
	{"sync-error-ignored", "a batch whose write or sync failed counts as durable", check.Unexpected,
		"journal/commit.go", "a.must(opError(a.disk, b.op, b.err))", ""},
	{"torn-tail-accepted", "recovery trusts a good header past the seal", check.Unexpected,
		"journal/scan.go", "; h.intact(body) {", "; h.intact(body) || h.sequence >= s.manifest.seal.sequence {"},
	{"torn-tail-refused", "recovery takes a torn tail for damage", check.Unexpected,
		"journal/scan.go", "case !confirmed:", "case !confirmed && !found:"},
	{"damage-taken-for-tail", "recovery ends the log at a confirmed batch that has rotted", check.Count,
		"journal/scan.go", "case !confirmed:", "case !confirmed || found:"},
	{"recovery-does-not-sync", "recovery builds on what a killed process left unsynced", check.Unexpected,
		"journal/open.go", "range f.from(m.seal.segment) {", "range f.numbers[:0] {"},
	{"table-not-carried", "a segment is reclaimed with the declarations and leases in it", check.Lost,
		"journal/reclaim.go", "keys := a.table.keysBefore(target.start.sequence)", "var keys []string"},
	{"parts-reclaimed", "a queue's answer to a survey omits the pieces of a long body", check.Lost,
		"actors/store_survey.go", "v.need(id, min(x.longBytes, s.sizes.pieceBytes))", "_ = id"},

	// Rules.
	{"rule-copy-not-recorded", "a record names only the first of the queues that rules have given its message", check.Lost,
		"actors/address_rules.go", "r.via, r.pooled, r.onlyShadows =", "r.encoded = encodeRouting(r.holders[1:1+min(r.replayed, 1)], a.info.name)\nr.via, r.pooled, r.onlyShadows ="},
	{"moved-message-stays", "a rule that moves leaves the message in its source too", check.Invented,
		"actors/address_rules.go", "if !w.origin.movedOn {", "if true {"},
	{"pool-not-reserved", "an address does not count what it admits against a target's limit", check.HardLimit,
		"actors/pool.go", "t.queues = append(t.queues, s.queue); s.policy == nil {", "t.queues = append(t.queues, s.queue); true {"},

	// A standby pair.
	{"claim-not-checked", "a write is reported done without a look at the claim", check.Leader,
		"journal/dir_fence.go", "if err = f.judge(err); f.scheduler == nil {", "if f.scheduler == nil {"},
	{"lost-lock-taken-for-death", "a successor on a network writes on in the files that the old owner has open", check.Unexpected,
		"journal/dir_claim.go", "id != 0 && strings.HasPrefix(", "strings.HasPrefix("},
	{"spares-inherited", "a successor uses the spare segments that the old owner has begun to write", check.Unexpected,
		"journal/dir_evacuate.go", "expose(segmentName(spare), 0)", "_ = spare"},

	// Confirms and acks.
	{"address-confirms-early", "an address confirms what it has only posted to the journal", check.Lost,
		"actors/producer.go", ".append <= a.synced", ".append <= a.appended"},
	{shrunkBug, "an ack removes its message from memory only", check.Returned,
		"actors/queue.go", "q.acked = append(q.acked, e.id)", ""},
	{"ack-confirmed-early", "an ack is confirmed before its sync", check.Returned,
		"actors/queue_write.go", "q.out.post(q.journal, request)",
		"q.out.post(q.journal, request)\nq.answers = append(q.answers, q.confirmations...)\nrequest.Token.(*write).confirmations = nil"},
	{"stale-ack-confirmed", "an ack for a delivery from before a queue's restart is confirmed", check.Returned,
		"actors/consumer_settle.go", "c.doubt = c.doubt || c.staleThrough > 0", ""},
	{"lost-ack-confirmed", "an ack that was in a queue when it failed is confirmed", check.Returned,
		"actors/consumer_settle.go", "c.answer(math.MaxUint64, true)", "c.answer(math.MaxUint64, false)"},

	// Delivery.
	{"lease-ignored", "a restart marks only what the lease names, and not what it allows", check.Unmarked,
		"actors/recovery.go", "r.applyLease(s, l.count)", "r.applyLease(s, 0)"},
	{"lease-used-early", "a queue delivers under a lease that is not yet on disk", check.Unmarked,
		"actors/lease.go", "l.used == l.synced", "l.used == l.written"},
	{"returned-to-the-back", "returned messages wait behind fresh ones", check.Reordered,
		"actors/ranks.go", "s.len() == 0 || s.ranks[len(s.ranks)-1] < r", "s.len() == 0 || s.ranks[len(s.ranks)-1] != r"},
	{"byte-window-ignored", "a consumer's window counts messages only", check.Window,
		"actors/queue_attach.go", "a.sentBytes+e.sizeBytes <= a.credit.LimitBytes", "e.sizeBytes >= 0"},
	{"one-queue-gets-all", "a message for one subscription goes to all of its topic's", check.Invented,
		"actors/producer.go", ", oneQueue: to.queue", ""},
	{"move-not-stored", "a dead or expired message moves in memory only", check.Lost,
		"actors/queue_depart.go", "case m.Durable && to.journalled:", "case false:"},
	{"chunk-corrupted", "a chunk overwrites the last byte of the one before", check.Altered,
		"wire/internal/frame/message.go", "a.data = append(a.data, data...)", "a.data = append(append(a.data[:len(a.data)-1], data[0]), data...)"},
	{"wrong-kind-accepted", "a queue's name is taken as a topic's", check.Expected,
		"actors/directory_find.go", "d.queues[s.name] != nil || n != nil && !n.topic {", "n == nil && false {"},

	// Rules.
	{"claim-not-awaited", "a message that passes others is delivered before its claim is on disk", check.Unmarked,
		"actors/queue_write.go", "q.claimed, q.fenced = append(q.claimed, e.id), true", "q.claimed = append(q.claimed, e.id)"},
	{"rules-not-stored", "a restart forgets a message's times and group", check.Altered,
		"actors/record.go", "m.Rules = new(s.rules)", ""},
	{"returned-never-expires", "a message that was held past its time is delivered again", check.RuleBroken,
		"actors/queue_schedule.go", "case !e.expired(q.nowMillis):", "case !e.expired(q.nowMillis) || e.claimed:"},
	{"group-assigned-early", "any view hands a group's message to its owner", check.Reordered,
		"actors/queue_group.go", "if g.owner.view == v {", "if g.owner.view == v || e.msg != nil && g.owner.view.filter.Matches(q.subject.of(e.msg)) {"},
	{"group-not-kept", "a group goes to whoever has room", check.RuleBroken,
		"actors/queue_group.go", "if g == nil {", "if g == nil || g.held == 0 {"},

	{"value-not-replaced", "a last value does not replace one that the table has no room for", check.RuleBroken,
		"actors/queue_values.go", "q.missed = q.missed || q.unlisted != 0", ""},

	// Paging.
	{"survey-omits-images", "a queue's answer to a survey omits the images of its pages", check.Unexpected,
		"actors/store_survey.go", "v.need(p.image, int64(p.imageBytes))", ""},
	{"answer-before-checkpoint", "an answer gives up an image that the last root still names", check.Unexpected,
		"actors/store_survey.go", "s.checkpointDue = true", ""},
	{"root-omits-dirty-page", "a checkpoint leaves a changed page with its old image", check.Unexpected,
		"actors/store_save.go", "!p.doomed && p.durable.messages == 0 {", "!p.doomed && (p.durable.messages == 0 || p.image != 0) {"},
	{"purge-not-checkpointed", "what a purge drops is dropped in memory only", check.Returned,
		"actors/queue_purge.go", "s.checkpointDue, q.fenced = true, true", "q.fenced = true"},
	{"spill-overtaken", "a message that stays in memory passes one that is being spilled", check.Reordered,
		"actors/address_admit.go", " || a.synced < a.lastSpill", ""},
	{"view-lists-past-cursor", "a view lists an arrival before its scan has found the older ones", check.Reordered,
		"actors/queue_view.go", "if r >= v.cursor {", "if false {"},
	{"hints-ignored", "an archive file is not surveyed again when its messages have gone", check.DiskLeak,
		"journal/upkeep.go", "for _, file := range overlapping(a.archive, e.First, e.Last) {", "for _, file := range a.archive[:0] {"},
	{"reserve-unused", "acks wait for room on a full disk", check.Stuck,
		"journal/space.go", "if wanted && !s.forGrowth {", "if false {"},

	// Transactions.
	{"undecided-delivered", "a restart delivers what an undecided transaction had sent", check.Atomicity,
		"actors/replay_tx.go", "v := voided", "v := salvaged"},
	{"tx-ack-not-journalled", "a transaction's acks are in memory only", check.Outcome,
		"actors/queue_tx.go", "w.durable, q.txAcks = true, append(q.txAcks, txAck{tx, e.id})", "w.durable = true"},
	{"prepare-not-stored", "a prepared branch is in memory only", check.Recovery,
		"actors/coordinator_steps.go", "Entries: []journal.Entry{branchEntry(tx)}, Growth: tx.sent", "Growth: tx.sent"},

	// Repeats.
	{"sequence-not-replayed", "a restart forgets how far a producer had got", check.Duplicated,
		"actors/replay_tx.go", "if m.identity != 0 {", "if false {"},
	{"key-not-replayed", "a restart forgets the latest duplicate keys", check.Duplicated,
		"actors/replay_tx.go", "h.replayKeys(m.key, m.tx)", ""},

	// Redelivery.
	{"shared-loss-kills", "a lost consumer dead-letters all that it held", check.DeadLetter,
		"actors/queue_redeliver.go", "case spent && singly:", "case spent:"},
	{"count-not-stored", "a failed delivery is counted in memory only", check.Miscounted,
		"actors/queue_redeliver.go", "q.failed, q.fenced = append(q.failed, f), true", ""},
	{"delay-ignored", "a failed message goes back at once", check.Miscounted,
		"actors/queue_redeliver.go", "case f.dueMillis != 0:", "case false:"},

	// Limits and credit.
	{"limit-off-by-one", "a queue takes one message more than max_messages", check.HardLimit,
		"actors/settings.go", "a.messages <= limit.messages", "a.messages-1 <= limit.messages"},
	{"limit-forgotten", "what a queue holds at a restart does not count toward its limit", check.HardLimit,
		"actors/quota.go", "change = s.heldFrom(q.probe.address.name)", "change = amount{}"},
	{"limit-not-recounted", "an address keeps its old count when a queue is respawned", check.Stuck,
		"actors/address.go", "a.probe(tag, a.gauges[tag])", ""},
	{"unfair-admission", "the first producer in line takes all the room", check.Unfair,
		"actors/address_admit.go", "if !admitted && p.waiting.Len() > 0 &&",
		"for admitted && p.waiting.Len() > 0 {\nadmitted = a.admitOne(ctx, p, timeMillis)\n}\nif !admitted && p.waiting.Len() > 0 &&"},
	{"budget-exceeded", "the budget grants what producers need, free or not", check.Memory,
		"paging/budget.go", "fits := r.NeedBytes <= b.freeBytes()", "fits := true"},
	{"credit-leaked-on-respawn", "a failed address's credit is not taken back", check.CreditLeak,
		"actors/address.go", "h.budget.Post(paging.CloseAccount{Account: h.account})", ""},
	{"credit-doubled", "a grant that crosses its producer's close is given back twice", check.CreditLeak,
		"actors/address_share.go", "a.spent.CreditBytes += grant.Bytes", "a.spent.CreditBytes += 2 * grant.Bytes"},

	// What the core gives the other protocols.
	{"drain-answered-early", "a drain is answered while its queue is still looking", check.Protocol,
		"actors/queue_drain.go", "v.ranks.len() == 0 && v.cursor == endRank", "v != nil"},
	{"drained-credit-kept", "a queue deals on after it has answered a drain", check.Reordered,
		"actors/queue_drain.go", "a.credit.LimitMessages = a.sentMessages", ""},
	{"overdraft-not-covered", "an address asks for no credit for what was sent ahead", check.Stuck,
		"actors/producer_overdraft.go", "if p.needBytes == 0 {", "if false {"},
	{"overdraft-unbounded", "a connection is read however far it is overdrawn", check.Expected,
		"wire/protocol/pressure.go", "c.Stream.Pause(saturated)", ""},

	// AMQP and STOMP.
	{"amqp-window-ignored", "a transfer does not use up the session's window", check.Protocol,
		"wire/amqp/transfer.go", "s.peerWindow--", ""},
	{"amqp-credit-miscounted", "a flow's credit counts from its arrival", check.Protocol,
		"wire/amqp/outlet_credit.go", "o.count-flow.DeliveryCount.Value", "0"},
	{"amqp-doubt-confirmed", "an outcome that a queue's restart has lost is settled as asked", check.Returned,
		"wire/amqp/disposition.go", "done.outcome = outcome{kind: codec.Released}", ""},
	{"amqp-ack-leaves-transaction", "an accept in a transaction takes effect at once", check.Outcome,
		"wire/amqp/transactions.go", "settle.Tx = tx.id", ""},
	{"stomp-receipt-early", "a receipt does not wait for its ACK to be stored", check.Returned,
		"wire/stomp/ack.go", "c.awaitSettled(s, settle.Request)", ""},
	{"stomp-nack-accepts", "a NACK consumes its message", check.Lost,
		"wire/stomp/ack.go", "settle.Outcome = actors.Failed", ""},

	// Management.
	{"adoption-not-stored", "a queue's new filter is in memory only", check.Catalogue,
		"actors/directory_declare.go", "d.bindEverywhere(q, true)\n\t}", "d.bindEverywhere(q, true)\nreturn\n}"},
	{"declared-queue-idles-out", "a declared queue is deleted when it falls idle", check.Catalogue,
		"actors/directory_idle.go", "(n.queue.declared || n.queue.paused)", "n.queue.paused"},
	{"old-filter-kept", "an address goes on with a queue's old filter", check.RuleBroken,
		"actors/directory_declare.go", "d.bindEverywhere(q, true)", "d.filterMemory.charge(q.filter)"},
	{"pause-lost-at-start", "a queue that is listed as paused delivers after a restart", check.Paused,
		"actors/queue.go", "paused: info.paused, ", ""},
	{"new-limit-ignored", "an address keeps the limit that it started with", check.HardLimit,
		"actors/directory_access.go", "n.ref.Post(newPolicy{})", ""},
	{"requests-unbounded", "the management address passes on any number of requests", check.HardLimit,
		"actors/address_request.go", "a.unanswered+a.newRequests >= MaxRequests", "false"},
	{"scheduled-not-counted", "a queue's count leaves out what is not due", check.Count,
		"actors/queue_count.go", "Messages: s.messages - s.tally.pending.messages", "Messages: s.messages - s.tally.scheduled"},
	{"open-links-not-reviewed", "a link outlasts the right that it was opened with", check.Forbidden,
		"actors/directory_access.go", "if r.err != nil || r.limits != before.LimitsOf(u.login.User) {", "if r.err == nil && r.limits != before.LimitsOf(u.login.User) {"},
	{"profile-window-ignored", "a consumer holds more than its user's profile allows", check.Window,
		"actors/consumer.go", "credit.heldBytes = c.limits.ConsumerWindowBytes", ""},
	{"copies-land-early", "a move's copies count before it is decided", check.Atomicity,
		"actors/queue_copy.go", "&batch{kept: kept, tx: job.tx}", "&batch{kept: kept}"},
	{"retry-takes-newcomers", "a retry goes on into the messages that have failed again", check.Retried,
		"actors/retry.go", "r.started, r.stride = ctx.Elapsed(), &stride{}", "r.started, r.stride, r.Through = ctx.Elapsed(), &stride{}, r.Through+8"},
	{"retry-skips-one", "a retry resumes one message too far on", check.Retried,
		"actors/retry.go", "r.After = s.next - 1", "r.After = s.next"},

	// Onlookers.
	{"shadow-route-stale", "an address keeps sending to the shadows that an earlier message had", check.Shadowed,
		"actors/shadow.go", " || !slices.Equal(r.shadowed.queues[len(r.queues):], picked)", ""},
	{"shadow-outstays", "a shadow keeps a message for longer than its time", check.Shadowed,
		"actors/shadow.go", "s.Keep.Milliseconds()", "100*s.Keep.Milliseconds()"},
	{"shadow-cap-ignored", "a shadow never drops its oldest", check.Shadowed,
		"actors/queue.go", "q.trimShadow()", ""},
	{"tap-misses-transient", "a tap is shown only what goes to the disk", check.Tapped,
		"actors/address_repeat.go", "a.showBatch(b, 0)", ""},
	{"queue-failure-untold", "a trace does not say that a failed queue took a delivery back", check.Story,
		"actors/queue.go", "q.traceAll(StepQueueFailed)", ""},
	{"dead-letter-untraced", "a dead letter's story does not lead back to its earlier id", check.Story,
		"actors/queue_depart.go", "b.formerIDs = []uint64{e.id}", ""},
	{"holder-not-named", "a diagnosis passes over a consumer that only holds messages", check.Diagnosis,
		"actors/queue_why_consumers.go", "kind = Holding", "return"},

	// Replication.
	{"leader-confirms-early", "a leader confirms a batch that no majority has", check.Returned,
		"journal/group/lead.go", "l.proposals.At(0).index <= committed", "(l.proposals.At(0).index <= committed || a.store.WaitingBytes() == 0 && a.waiting.Len() == 0)"},
	{"follower-answers-early", "a follower acknowledges a batch before its sync", check.Unexpected,
		"journal/group/consensus.go", "a.waiting.At(0).ticket <= a.store.Written()", "(a.lead == nil || a.waiting.At(0).ticket <= a.store.Written())"},
	{"deposed-leader-confirms", "a leader that has lost the lead confirms what it had proposed", check.Leader,
		"journal/group/lead.go", "l.proposals.Pop().done(journal.ErrFenced)", "l.proposals.Pop().done(nil)"},
	{"vote-not-stored", "a node forgets its vote at a restart", check.Leader,
		"journal/group/election.go", "a.self.Term, a.self.Vote = state.GetTerm(), state.GetVote()", "a.self.Term = state.GetTerm()"},
	{"wiped-node-keeps-id", "a wiped node comes back under its old id, and so with its vote", check.Leader,
		"journal/group/identity.go", "a.config.Env.Random.Uint64()>>11 | 1", "le.Uint64([]byte(digest(a.config.Name)))>>11 | 1"},
	{"leads-before-commit", "a new leader starts its broker before it has committed the log", check.Unexpected,
		"journal/group/lead.go", " && a.store.Term(committed) == l.term", ""},
	{"conflict-not-erased", "a follower keeps the batches that a new leader has replaced", check.Unexpected,
		"journal/replica_log.go", "r.truncate(index)", "if index <= r.Last() {\nreturn r.writer.added, nil\n}"},
	{"snapshot-omits-archive", "a snapshot has only the window's files", check.Unexpected,
		"journal/replica_read.go", "spans = append(spans, s)", "_ = s"},
	{"newcomer-never-votes", "a node that has caught up is not promoted", check.Stuck,
		"journal/group/membership.go", "s.Voter == 0 && a.caughtUp(s.Learner)", "false"},
	{"dealt-stays-out", "a new broker counts what the last had dealt as still out", check.Orphaned,
		"actors/recovery.go", "s.markedThrough = e.id", "s.markedThrough = e.id\ns.tally.consumed++"},

	// Bridges.
	{"decided-batch-rolled-back", "a bridge's recovery rolls back at the sink what the source has prepared", check.Lost,
		"wire/bridge/recover.go", "stepFor(d.sourceCommits())", "stepFor(false)"},
	{"undecided-batch-committed", "a bridge's recovery commits at the sink what the source has not prepared", check.Duplicated,
		"wire/bridge/recover.go", "stepFor(d.sourceCommits())", "stepFor(true)"},
	{"source-left-in-doubt", "a bridge's recovery commits only the sink", check.Recovery,
		"wire/bridge/recover.go", "each(p.decideSource), ", ""},
	{"old-pump-not-fenced", "a bridge goes on while its last connection still holds messages", check.Reordered,
		"wire/bridge/recover.go", "p.fence, ", ""},

	// A cluster.
	{"link-doubt-left", "a member leaves the branches of a link that has nothing more to move", check.Recovery,
		"wire/cluster/queues_doubt.go", "l.doubt = &b", "_ = b"},
	{"move-forgets-failures", "a moved message leaves its count of failures behind", check.Miscounted,
		"actors/queue_cluster.go", "m.Failures, m.Losses = e.failures, e.losses", "m.Failures, m.Losses = 0, 0"},
	{"group-served-anywhere", "a member deals a group's message although another has its bucket", check.RuleBroken,
		"actors/queue_route.go", "may = taker != nil && taker.Member == member", "may = taker != nil && (member == Here || taker.Member == member)"},
	{"drained-too-soon", "a member says that it is drained while a queue has messages", check.Undrained,
		"wire/cluster/queues.go", "r.Left > 0 || r.Intakes > 0", "r.Intakes > 0"},
	{"appetite-never-ends", "a member pulls messages for consumers that are stuck", check.Restless,
		"actors/queue_appetite.go", "&v.inCluster().hunger, q.appetiteOf(v)", "&v.inCluster().hunger, max(q.appetiteOf(v), firstPull)"},
	{"subscription-not-heard", "a member learns of another's subscriptions only when they meet", check.Lost,
		"wire/cluster/catalogue.go", "!isFact || !c.known[p.ID]", "!isFact || c.known[p.ID]"},
	{"demand-not-heard", "a queue does not hear that another member has got consumers", check.Stuck,
		"wire/cluster/queues.go", "qs.touch(qs.byName[name])\n\t\t}\n\t}\n}\n\nfunc (qs *queues) flush", "_ = name\n\t\t}\n\t}\n}\n\nfunc (qs *queues) flush"},
	{"undecided-move-committed", "a link's recovery commits the sink's half of what its source never decided", check.Duplicated,
		"wire/bridge/recover.go", "stepFor(d.sourceCommits())", "stepFor(p.link != nil || d.sourceCommits())"},
}

// habitats names the scenario in which to look for a bug that few of the others could show.
var habitats = map[string]string{
	"damage-taken-for-tail": "rot-is-not-a-torn-tail",

	"rule-copy-not-recorded": "routing", "moved-message-stays": "routing", "pool-not-reserved": "sources-share-a-targets-limit",
	"claim-not-checked": "pairs", "lost-lock-taken-for-death": "pairs", "spares-inherited": "pairs",
	"drain-answered-early": "protocol-flow", "drained-credit-kept": "drain-keeps-order", "overdraft-unbounded": "blocked-overdraft-is-bounded",
	"amqp-doubt-confirmed": "protocols", "amqp-ack-leaves-transaction": "protocol-transactions", "stomp-receipt-early": "protocols",
	"adoption-not-stored": "management", "declared-queue-idles-out": "management", "old-filter-kept": "management", "pause-lost-at-start": "management",
	"new-limit-ignored": "management", "scheduled-not-counted": "counts-follow-the-messages", "requests-unbounded": "requests-are-bounded-and-never-stored",
	"open-links-not-reviewed": "management", "profile-window-ignored": "profile-holds-every-protocol", "copies-land-early": "changes",
	"retry-takes-newcomers": "retries", "retry-skips-one": "retries", "shadow-route-stale": "onlookers", "shadow-outstays": "onlookers", "shadow-cap-ignored": "onlookers",
	"holder-not-named":      "onlookers",
	"leader-confirms-early": "group-splits", "follower-answers-early": "groups", "deposed-leader-confirms": "frozen-leader-is-overtaken",
	"vote-not-stored": "vote-outlasts-a-restart", "wiped-node-keeps-id": "wiped-node-has-no-vote", "leads-before-commit": "group-splits",
	"conflict-not-erased": "group-splits", "snapshot-omits-archive": "group-repairs", "newcomer-never-votes": "group-repairs",
	"dealt-stays-out": "group-survives-its-leader",

	"decided-batch-rolled-back": "bridges", "undecided-batch-committed": "bridges", "source-left-in-doubt": "bridges", "old-pump-not-fenced": "bridges",

	"link-doubt-left": "cluster", "move-forgets-failures": "moved-message-keeps-its-failures", "group-served-anywhere": "cluster", "drained-too-soon": "drained-member-holds-nothing",
	"appetite-never-ends": "stuck-consumers-draw-no-messages", "subscription-not-heard": "cluster", "demand-not-heard": "cluster", "undecided-move-committed": "cluster",
}
