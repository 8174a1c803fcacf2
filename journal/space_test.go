package journal_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

const volumeBytes = 16 << 20

// A volume is a rig on a small disk, with a Watch and one keeper.
type volume struct {
	*rig
	keeper  *keeper
	reasons []string
	posted  int
}

func newVolume(t *testing.T, minFreeBytes int64) *volume {
	v := &volume{rig: newRig(t, 1, journal.Options{MinFreeBytes: minFreeBytes})}
	v.drive.SetCapacity(volumeBytes)
	v.restart()
	v.keeper = v.rig.keeper(1)
	v.watch()
	return v
}

func (v *volume) watch() {
	v.reasons = nil
	v.post(journal.Watch{To: supervision.RecipientFunc(func(m any) { v.reasons = append(v.reasons, m.(journal.Shortage).Reason) })})
}

func (v *volume) short() bool { return len(v.reasons) > 0 && v.reasons[len(v.reasons)-1] != "" }

// fill appends until an Append has to wait.
func (v *volume) fill() {
	for v.posted == v.keeper.synced {
		v.posted++
		v.keeper.put(8, 4000)
	}
	v.wait(time.Second)
	if v.posted == v.keeper.synced {
		v.fill()
	}
}

// squeeze is another process, that takes every byte there is.
func (v *volume) squeeze() { v.drive.SetCapacity(v.drive.UsedBytes()) }

// consume reads and acknowledges records one by one, each with a write of its own.
func (v *volume) consume(ids []journal.ID, squeezing bool) {
	v.t.Helper()
	for _, id := range ids {
		sameRecords(v.t, []stored{{id, v.read(id)[0]}}, []stored{{id, v.keeper.needs[id]}})
		next := v.keeper.next
		v.keeper.free(id)
		if v.wait(10 * time.Millisecond); v.keeper.next == next {
			v.t.Fatalf("the acknowledgement of %d is stuck; cause %v, files %v", id, v.cause, v.drive.Files())
		}
		if squeezing {
			v.squeeze()
		}
	}
}

func TestAFullDiskCanBeConsumed(t *testing.T) {
	for _, squeezing := range []bool{false, true} {
		v := newVolume(t, -1)
		v.fill()
		if used := v.drive.UsedBytes(); !v.short() || used < volumeBytes*95/100 {
			t.Fatalf("%d bytes used; %q", used, v.reasons)
		}
		v.squeeze()
		v.consume(v.keeper.ids(), squeezing)
		v.drive.SetCapacity(volumeBytes)
		if v.wait(2 * time.Second); v.short() || v.keeper.synced != v.posted {
			t.Fatalf("%d of %d confirmed; %q", v.keeper.synced, v.posted, v.reasons)
		}
		v.rest()
		v.keeper.verify()
		if used := v.drive.UsedBytes(); used > volumeBytes*40/100 {
			t.Errorf("left: %v", v.drive.Files())
		}
	}
}

func TestAFullDiskCanBeClosedOpenedAndPurged(t *testing.T) {
	v := newVolume(t, 0)
	v.fill()
	for range 20 {
		v.squeeze()
		v.close()
		v.reboot(v.keeper)
		v.keeper.verify()
		v.consume(v.keeper.ids()[:3], true)
	}
	if v.watch(); v.keeper.refused != 1 || !v.short() {
		t.Fatalf("%d declined; %q", v.keeper.refused, v.reasons)
	}
	v.drive.SetCapacity(volumeBytes)
	v.post(&journal.Append{Dismiss: 1})
	if v.rest(); v.short() || v.drive.UsedBytes() > volumeBytes*40/100 {
		t.Errorf("%q, %v", v.reasons, v.drive.Files())
	}
}

func TestGrowthWaitsInOrderWhileOthersPass(t *testing.T) {
	v := newVolume(t, -1)
	v.fill()
	for i, growth := range []bool{true, false, true, false} {
		v.post(&journal.Append{Records: []journal.Record{{{1}}}, Growth: growth, Token: i})
	}
	v.wait(3 * time.Second)
	v.expect(0, 2)
	v.drive.SetCapacity(2 * volumeBytes)
	v.wait(2 * time.Second)
	v.expect(0, 4)
	for i, want := range []int{1, 3, 0, 2} {
		if got := v.inbox[i].(journal.Synced); got.Token != want || i > 0 && got.First <= v.inbox[i-1].(journal.Synced).First {
			t.Fatalf("%v", v.inbox)
		}
	}
}

func TestABacklogOfGrowthLeavesTheReserveAlone(t *testing.T) {
	v := newVolume(t, -1)
	v.squeeze()
	for range 100 {
		v.post(&journal.Append{Records: []journal.Record{{make([]byte, 100_000)}}, Growth: true})
	}
	v.settle()
	if reserve := v.named("reserve"); len(reserve) != 4 || len(v.inbox) > 11 || !v.short() {
		t.Errorf("%d confirmed, reserve %v, %q", len(v.inbox), reserve, v.reasons)
	}
}

func TestWithTheReserveUsedUpAppendsWaitOrAreDeclined(t *testing.T) {
	for _, stopping := range []bool{false, true} {
		r := startedRig(t)
		r.drive.SetCapacity(r.drive.UsedBytes())
		count := 0
		for ; len(r.inbox) == count; count++ {
			r.post(held(forever, payload(uint64(count), 3000)))
			r.settle()
		}
		r.advance(time.Minute)
		if r.settle(); r.stopped || count < tinyReserveBytes/block {
			t.Fatalf("after %d: %v", count, r.cause)
		}
		if stopping {
			r.close()
		} else {
			r.drive.SetCapacity(0)
			r.rest()
		}
		r.expect(0, count)
		_, declined := r.inbox[count-1].(journal.Declined)
		if must(t, r.open()); declined != stopping || declined != (len(r.recovered) < count) {
			t.Errorf("stopping %v: declined %v, %d of %d kept", stopping, declined, len(r.recovered), count)
		}
	}
}

func TestLowSpaceIsReportedNearTheLimitAndLifted(t *testing.T) {
	const limit = 4 << 20
	v := newVolume(t, limit)
	for !v.short() {
		v.keeper.put(8, 4000) // The clock stands still.
	}
	if free := volumeBytes - v.drive.UsedBytes(); free >= limit || free < limit-512<<10 ||
		!strings.Contains(v.reasons[0], "limit 4.0MiB") || !strings.Contains(v.reasons[0], "--min-free-disk") {
		t.Fatalf("%d bytes free: %q", free, v.reasons)
	}
	v.wait(5 * time.Second)
	v.drive.SetCapacity(v.drive.UsedBytes() + limit + block)
	if v.wait(5 * time.Second); len(v.reasons) != 1 {
		t.Fatalf("just above the limit: %q", v.reasons)
	}
	v.drive.SetCapacity(2 * volumeBytes)
	if v.wait(1100 * time.Millisecond); !slices.Equal(v.reasons[1:], []string{""}) {
		t.Fatalf("%q", v.reasons)
	}
	v.rest()
}

func TestAShortageThatOthersCauseIsSeenAtTheNextWrite(t *testing.T) {
	v := newVolume(t, 0)
	v.rest()
	v.squeeze()
	v.advance(time.Hour)
	if v.keeper.put(1, 10); !v.short() {
		t.Errorf("%q", v.reasons)
	}
}
