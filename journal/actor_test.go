package journal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultdisk"
)

func roomyRig(t *testing.T) *rig {
	r := newRig(t, 1, journal.Options{MaxBatchBytes: 2 * block})
	r.restart()
	return r
}

func lazy() *journal.Append {
	a := held(0, []byte("ack"))
	a.Lazy = true
	return a
}

func (r *rig) expect(inFlight, answers int) {
	r.t.Helper()
	if len(r.io) != inFlight || len(r.inbox) != answers {
		r.t.Fatalf("%d operations in flight and %d answers, want %d and %d", len(r.io), len(r.inbox), inFlight, answers)
	}
}

func TestAppendsGatherBehindTheWriteInFlight(t *testing.T) {
	r := roomyRig(t)
	for range 10 {
		r.post(held(1, []byte("small")))
	}
	r.expect(1, 0)
	r.complete(0)
	r.expect(1, 1)
	r.complete(0)
	r.expect(0, 10)
}

func TestFullBatchesOverlapAndOnlyAPrefixIsConfirmed(t *testing.T) {
	r := roomyRig(t)
	for i := range uint64(8) {
		r.post(held(1, payload(i, 5000)))
	}
	r.expect(4, 0)
	for range 3 {
		r.complete(1)
	}
	r.expect(1, 0)
	r.complete(0)
	r.expect(3, 4) // The last batch is not full, so it waits its turn.
}

func TestLazyAppendsRideWithAWaitingProducer(t *testing.T) {
	for _, writeTime := range []time.Duration{200 * time.Microsecond, 20 * time.Millisecond} {
		r := roomyRig(t)
		before := r.drive.Stats().Writes
		for range 100 {
			r.post(held(1, []byte("message")))
			r.post(lazy())
			r.advance(writeTime)
			r.complete(0)
			r.advance(100 * time.Microsecond)
		}
		if writes := r.drive.Stats().Writes - before; writes != 100 {
			t.Errorf("%d writes for 100 messages, at %v a write", writes, writeTime)
		}
	}
}

func TestALazyAppendGoesOutAloneAndDelaysNobody(t *testing.T) {
	r := roomyRig(t)
	r.post(lazy())
	r.post(&journal.Append{Lazy: true})
	r.advance(time.Millisecond)
	r.expect(0, 0)
	r.advance(4 * time.Millisecond)
	r.expect(1, 0)
	r.post(held(1, []byte("urgent")))
	r.expect(2, 0)
}

func TestABarrierFlushesLazyAppendsAndWritesNothingItself(t *testing.T) {
	r := roomyRig(t)
	r.post(&journal.Append{})
	r.expect(0, 1)
	r.post(lazy())
	r.post(&journal.Append{})
	r.expect(1, 1)
	r.complete(0)
	r.expect(0, 3)
}

func TestAFailedWriteOrSyncConfirmsNothingMore(t *testing.T) {
	for _, arm := range []func(*faultdisk.Drive, int){(*faultdisk.Drive).FailWrite, (*faultdisk.Drive).FailSync} {
		r := roomyRig(t)
		arm(r.drive, 1)
		for i := range uint64(4) {
			r.post(held(1, payload(i, 5000)))
		}
		r.settle()
		r.expect(0, 0)
		if !errors.Is(r.cause, faultdisk.ErrInjected) || !strings.Contains(r.cause.Error(), segmentFile(1)) {
			t.Errorf("cause: %v", r.cause)
		}
	}
}

func TestAnIdleJournalIsSmallAndStill(t *testing.T) {
	r := roomyRig(t)
	r.store(1, 100)
	r.rest()
	if used := r.drive.UsedBytes(); used > 10<<20 {
		t.Errorf("%d bytes in use", used)
	}
}

// pass appends a record and releases it.
func (r *rig) pass(sizeBytes int) {
	a := held(1, payload(0, sizeBytes))
	a.Release = journal.Release{Holder: 1, Below: 1 << 60}
	r.post(a)
	r.settle()
}

func TestASteadyFlowRecyclesSegmentsAndCarriesTheTable(t *testing.T) {
	r := startedRig(t)
	r.post(&journal.Append{Entries: []journal.Entry{{Key: "queue", Value: []byte("orders")}}})
	for range 200 {
		r.pass(1000)
	}
	if s := r.drive.Stats(); s.Renames < 20 || s.Allocations > 10 || r.drive.UsedBytes() > 4*tiny.SegmentBytes+tinyReserveBytes {
		t.Errorf("%+v, files %v", s, r.drive.Files())
	}
	r.drive.PowerLoss()
	must(t, r.open())
	if table := r.log.Table(); len(table) != 1 || string(table[0].Value) != "orders" || len(r.recovered) > 16 {
		t.Errorf("table %v, %d records", table, len(r.recovered))
	}
}

func (r *rig) fillTable(entries, valueBytes int) {
	for i := range entries {
		r.post(&journal.Append{Entries: []journal.Entry{{Key: fmt.Sprint(i), Value: payload(1, valueBytes)}}})
	}
	r.rest()
}

func TestCarryingTheTableNeverFeedsItself(t *testing.T) {
	r := startedRig(t)
	r.fillTable(10, 16300) // Each fills just under half of a segment, and no two fit in one.
	must(t, r.open())
	if len(r.log.Table()) != 10 {
		t.Errorf("%d entries", len(r.log.Table()))
	}
}

func TestALargeTableIsNotCarriedForLittleGain(t *testing.T) {
	r := startedRig(t)
	r.fillTable(80, 3900)
	before := r.drive.Stats().BytesWritten
	for range 40 {
		r.pass(3900)
		r.advance(10 * time.Millisecond)
	}
	if written := r.drive.Stats().BytesWritten - before; written > 2*40*block {
		t.Errorf("%d bytes written for 40 blocks", written)
	}
}

func TestASegmentOutlivesTheUnsyncedReplacementOfItsEntry(t *testing.T) {
	r := startedRig(t)
	r.fillTable(1, 10)
	r.store(9, 3000)
	r.post(&journal.Append{Release: journal.Release{Holder: forever, Below: 10}, Records: []journal.Record{{}}})
	r.post(&journal.Append{Entries: []journal.Entry{{Key: "0", Value: []byte("new")}}, Lazy: true})
	r.settle()
	r.drive.PowerLoss()
	must(t, r.open())
	if len(r.log.Table()) != 1 {
		t.Errorf("table %v", r.log.Table())
	}
}

func TestAnOversizedRecordIsNeverWritten(t *testing.T) {
	r := startedRig(t)
	r.post(held(1, make([]byte, journal.MaxRecordBytes+1)))
	if r.expect(0, 0); r.cause == nil || !strings.Contains(r.cause.Error(), "limit") {
		t.Errorf("cause: %v", r.cause)
	}
}
