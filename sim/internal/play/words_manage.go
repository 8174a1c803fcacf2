package play

import (
	"strconv"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// order purges or deletes a queue as an operator would. It returns nil if no answer came.
func (b *broker) order(queue string, deletes bool) (answer *actors.Done) {
	assembly := b.assembly
	if assembly == nil || b.process == nil {
		return nil
	}
	account, give := b.ledger.Purging(queue, deletes), assembly.Actors.Purge
	if deletes {
		give = assembly.Actors.DeleteQueue
	}
	give(queue, supervision.RecipientFunc(func(message any) {
		done := message.(actors.Done)
		switch answer = &done; {
		case done.Err == nil:
			account.Done()
		case refusedOrder(done):
			account.Refused()
		}
	}))
	b.await(func() bool { return answer != nil || b.assembly != assembly })
	return answer
}

func refusedOrder(done actors.Done) bool {
	return done.Err != nil && (done.Err.Code == fault.NotFound || done.Err.Code == fault.InUse)
}

func compilePurge(a *arguments) action {
	queue := a.required("a queue")
	return a.onBroker(func(b *broker) string {
		if done := b.order(queue, false); done != nil && done.Err == nil {
			return strconv.FormatInt(done.Messages, 10)
		}
		return "failed"
	})
}

func compileDelete(a *arguments) action {
	queue := a.required("a queue")
	act := a.onBroker(func(b *broker) string {
		switch done := b.order(queue, true); {
		case done != nil && done.Err == nil:
			return "deleted"
		case done != nil && refusedOrder(*done):
			return "refused"
		}
		return "failed"
	})
	// The checkers remember the name's kind, which the broker does not.
	if first, ok := a.uses[brokerName{a.at, queue}]; ok {
		first.settled = false
		a.uses[brokerName{a.at, queue}] = first
	}
	return act
}

func compileDiskUse(a *arguments) action {
	return a.onBroker(func(b *broker) string {
		_, sizeBytes := b.disk.LogUse()
		return strconv.FormatInt(sizeBytes>>10, 10)
	})
}
