package actors

import "github.com/troupemq/troupe/journal"

// stepsFor returns nil unless the messages of that source are traced.
func (q *queue) stepsFor(from *source) *Steps {
	if !from.trace || q.tracer == nil {
		return nil
	}
	steps := q.notes.open(q.tracer)
	steps.Logging = steps.Logging || from.traceLog
	return steps
}

// trace comes before e is removed.
func (q *queue) trace(kind StepKind, e *entry) { q.traceWith(kind, e, 0, "") }

func (q *queue) traceWith(kind StepKind, e *entry, value uint64, text string) {
	if steps := q.stepsFor(e.source); steps != nil {
		steps.extend(kind, e.id, nil, value, text)
	}
}

// traceBy takes a consumer that may be unknown.
func (q *queue) traceBy(kind StepKind, e *entry, by *attachment) {
	if steps := q.stepsFor(e.source); steps != nil {
		var who *Login
		if by != nil {
			who = by.tie.login
		}
		steps.extend(kind, e.id, who, 0, "")
	}
}

func (q *queue) traceReturned(e *entry, by *attachment, outcome Outcome) {
	kind := StepFailed
	switch outcome {
	case Released:
		kind = StepReleased
	case Rejected:
		kind = StepRejected
	case lost:
		kind = StepConsumerLost
	case interrupted:
		kind = StepInterrupted
	default:
	}
	if q.traceBy(kind, e, by); e.state == scheduled {
		q.traceWith(StepScheduled, e, uint64(e.until), "")
	}
}

func (q *queue) traceCommitted(e *entry, share *txShare) {
	switch share.action {
	case 0:
		q.trace(StepAckCommitted, e)
	case Reprioritize:
		q.traceWith(StepReprioritized, e, uint64(share.priority), "")
	default:
		q.traceWith(StepChanged, e, uint64(share.action), "")
	}
}

func (q *queue) traceAdded(b *batch, first journal.ID, from *source) {
	steps, id := q.stepsFor(from), b.firstIDOf(first)
	if steps == nil {
		return
	}
	if b.formerIDs == nil {
		step := Step{Kind: StepRouted}
		if b.tx != 0 {
			step.Kind = StepRoutedInTx
		}
		if from.traceLog {
			step.Messages = b.messages
		}
		steps.add(step, Run{id, uint64(len(b.messages))})
		return
	}
	for start, end := 0, 1; start < len(b.messages); end++ {
		if end == len(b.messages) || b.formerIDs[end] != b.formerIDs[end-1]+1 {
			steps.add(Step{Kind: StepMovedIn, Value: b.formerIDs[start], Messages: b.messages[start:end]}, Run{id + uint64(start), uint64(end - start)})
			start = end
		}
	}
}

// traceDeliveries goes by consumer, and not in the order of dealing, which would make each delivery a step.
func (q *queue) traceDeliveries() {
	var from *source
	for _, a := range q.served {
		if a.handover == nil || a.tie.wishes.browse {
			continue
		}
		for items := a.handover.items; len(items) > 0; {
			first, count := &items[0], 1
			for count < len(items) && items[count].ID == first.ID+uint64(count) && items[count].Message.Address == first.Message.Address {
				count++
			}
			if items = items[count:]; from == nil || from.address != first.Message.Address {
				from = q.store.sources[first.Message.Address]
			}
			if from == nil {
				continue
			}
			if steps := q.stepsFor(from); steps != nil {
				steps.extend(StepDelivered, first.ID, a.tie.login, 0, "")
				steps.Runs[len(steps.Runs)-1].Count += uint64(count - 1)
			}
		}
	}
}

// traceAll is for what happens to every message at once.
func (q *queue) traceAll(kind StepKind) {
	if q.tracer != nil && q.store.messages > 0 {
		q.notes.open(q.tracer).add(Step{Kind: kind}, Run{})
	}
}

// endTracing comes before the turn's output, so that no effect is recorded before its cause.
func (q *queue) endTracing(nowMillis int64) {
	if q.notes.steps != nil {
		q.notes.close(q.tracer, Place{q.info.address, q.info.ref.Name(), uint64(q.info.holder)}, nowMillis)
	}
}
