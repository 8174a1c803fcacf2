package bench

import (
	"context"
	"testing"
	"time"

	"github.com/troupemq/troupe/wire/client"
)

// A scriptedSender confirms each message as soon as its function returns.
type scriptedSender struct {
	sender
	take func(body []byte)
}

func (s scriptedSender) Send(_ context.Context, m client.Message) error {
	s.take(m.Body)
	return nil
}

// sendAtRate runs one producer that waits for each confirm, with no broker.
func sendAtRate(t *testing.T, rate uint64, until limit, take func(r *run, s stamp)) *run {
	r := newRun(Workload{producers: 1, consumers: 1, blocking: true, rate: rate}, target{}, newPattern(MinSizeBytes), until)
	r.conns = make([]connection, 2)
	r.layLanes()
	r.senders[0].link = scriptedSender{take: func(body []byte) {
		s, _ := r.bodies.read(body)
		take(r, s)
	}}
	r.begin()
	if err := r.senders[0].produce(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAMessageCarriesItsDueTimeAndNeverGoesEarly(t *testing.T) {
	r := sendAtRate(t, 1000, limit{count: 30}, func(r *run, s stamp) {
		if due := max(time.Duration(s.sequence)*time.Millisecond, 1); s.sent != due || r.now() < due {
			t.Errorf("message %d went at %v, stamped %v", s.sequence, r.now(), s.sent)
		}
	})
	if r.senders[0].sent != 30 {
		t.Errorf("sent %d", r.senders[0].sent)
	}
}

func TestAStallCountsAgainstEveryMessageThatItDelays(t *testing.T) {
	const stall = time.Minute
	r := sendAtRate(t, 1000, limit{count: 100}, func(r *run, s stamp) {
		if s.sequence == 10 {
			r.began = r.began.Add(-stall)
		}
	})
	result := r.figures(r.now(), nil, nil)
	if median := time.Duration(*result.ConfirmP50US) * time.Microsecond; median < stall-time.Second || !result.FellBehind {
		t.Errorf("after one stall of %v the median is %v, and fell behind is %v", stall, median, result.FellBehind)
	}
}

func TestAScheduleEndsAtItsTime(t *testing.T) {
	for name, c := range map[string]struct {
		now  time.Duration
		next uint64
		more bool
	}{
		"the last message":            {0, 3599, true},
		"the one that is due after":   {0, 3600, false},
		"one that is late":            {30 * time.Minute, 5, true},
		"one that is long past a run": {2 * time.Hour, 5, false},
	} {
		r := newRun(Workload{rate: 1}, target{}, newPattern(MinSizeBytes), limit{time: time.Hour})
		r.began = time.Now().Add(-c.now)
		r.claimed.Store(c.next)
		if _, count := r.claim(); count > 0 != c.more {
			t.Errorf("%s: claimed %d", name, count)
		}
	}
}

func TestAnAlarmEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var clock alarm
	defer clock.close()
	if clock.sleep(ctx, time.Hour) == nil {
		t.Error("it did not report the end")
	}
}
