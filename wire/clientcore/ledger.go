package clientcore

import (
	"errors"
	"sort"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A ledger follows numbered requests that the broker answers cumulatively:
// a producer's messages, or a subscription's acks.
type ledger struct {
	// Invariant: answered <= issued.
	issued, answered uint64
	// reported is how far flushes have told of failures.
	reported uint64
	failures supervision.FIFO[failure] // in order
	waiting  line
	// lost is the result of all that is unanswered, once no answer can come.
	lost error
}

// A failure covers a run of numbers.
type failure struct {
	first, last uint64
	err         error
	// blurred says that only some numbers failed. First and last are among them.
	blurred bool
}

// maxFailures bounds a ledger's memory. Past it the oldest runs are joined,
// so that neither a failure nor a success is ever taken for the other.
const maxFailures = 1024

// alike reports whether one error may stand for the other: wholly, or only in kind.
func alike(a, b error) (wholly, inKind bool) {
	x, isFault := a.(*fault.Error) //nolint:errorlint // A wrapped one says more than its code.
	y, both := b.(*fault.Error)    //nolint:errorlint // Likewise.
	if isFault && both {
		return *x == *y, x.Code == y.Code
	}
	same := a == b //nolint:errorlint // It is the very value that matters.
	return same, same
}

// fail takes runs in ascending order.
func (l *ledger) fail(first, last uint64, err error) {
	if n := l.failures.Len(); n > 0 {
		latest := l.failures.At(n - 1)
		if same, _ := alike(latest.err, err); same && latest.last+1 == first {
			latest.last = last
			return
		}
	}
	if l.failures.Len() == maxFailures {
		oldest, next := l.failures.Pop(), l.failures.At(0)
		_, sameKind := alike(oldest.err, next.err)
		next.blurred = oldest.blurred || oldest.last+1 != next.first || !sameKind
		next.first, next.err = oldest.first, oldest.err
	}
	l.failures.Push(failure{first: first, last: last, err: err})
}

// result is the first failure above after and up to through.
func (l *ledger) result(after, through uint64) error {
	if after >= through {
		return nil
	}
	i := sort.Search(l.failures.Len(), func(i int) bool { return l.failures.At(i).last > after })
	if i < l.failures.Len() && l.failures.At(i).first <= through {
		f := l.failures.At(i)
		if f.blurred && after >= f.first {
			// Not wrapped: a caller would take it for a refusal, and send a confirmed message again.
			return errors.New("outcome unknown, among too many failures to remember; the first was: " + f.err.Error())
		}
		return f.err
	}
	if through > l.answered {
		return l.lost
	}
	return nil
}

func (l *ledger) await(call *Call, after, through uint64) {
	call.after, call.through = after, through
	if through <= l.answered || l.lost != nil {
		l.resolve(call)
	} else {
		l.waiting.push(call)
	}
}

func (l *ledger) resolve(call *Call) {
	if call.flushes {
		l.reported = max(l.reported, call.through)
	}
	call.finish(l.result(call.after, call.through))
}

func (l *ledger) answer(through uint64) {
	l.answered = through
	for l.waiting.front != nil && l.waiting.front.through <= through {
		l.resolve(l.waiting.front)
	}
}

func (l *ledger) lose(err error) {
	l.lost = err
	for l.waiting.front != nil {
		l.resolve(l.waiting.front)
	}
}
