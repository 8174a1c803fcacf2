package world

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

func TestEventsRunByTimeAndThenInOrderOfAsking(t *testing.T) {
	w := New(1)
	type due struct {
		at     time.Duration
		serial int
	}
	var want, got []due
	for i := range 500 {
		d := due{time.Duration(w.Rand.IntN(20)), i}
		want = append(want, d)
		w.Later(d.at, func() { got = append(got, due{w.Now(), i}) })
	}
	slices.SortStableFunc(want, func(a, b due) int { return int(a.at - b.at) })
	if w.Run(time.Second, nil); !slices.Equal(got, want) || w.Now() != time.Second {
		t.Errorf("at %v, ran %v", w.Now(), got)
	}
}

func TestStoppedTimersAndDeadProcessesDoNotRun(t *testing.T) {
	w := New(1)
	m := w.AddMachine("m")
	m.Start().AfterFunc(1, func() { t.Error("the timer of a dead process ran") })
	p, ran := m.Start(), false
	p.AfterFunc(1, func() { t.Error("a stopped timer ran") }).Stop()
	timer := p.AfterFunc(time.Minute, func() { ran = true })
	if m.JumpClock(time.Hour); !w.Quiet(time.Second) || w.Quiet(time.Hour) {
		t.Error("a jump of the calendar moved a timer")
	}
	if w.Run(time.Minute, nil); !ran || timer.Stop() {
		t.Error("the live timer did not run")
	}
}

// A peer writes out, and keeps what it reads.
type peer struct {
	out, in []byte
	cause   error
}

func (p *peer) accept(supervision.Stream) supervision.Handler { return p }
func (p *peer) Input(data []byte)                             { p.in = append(p.in, data...) }
func (p *peer) Closed(cause error)                            { p.cause = cause }

func (p *peer) Output(dst []byte, room int) ([]byte, bool) {
	n := min(room, len(p.out))
	dst, p.out = append(dst, p.out[:n]...), p.out[n:]
	return dst, false
}

func TestWhatEachFaultDoesToAConnection(t *testing.T) {
	for name, c := range map[string]struct {
		strike func(w *World, sender *Machine)
		whole  bool
		cause  error
	}{
		"none":            {func(*World, *Machine) {}, true, nil},
		"kill":            {func(_ *World, m *Machine) { m.Kill() }, false, io.EOF},
		"power off":       {func(_ *World, m *Machine) { m.PowerOff() }, false, nil},
		"cut":             {func(_ *World, m *Machine) { m.Cut() }, false, errReset},
		"half-open":       {func(_ *World, m *Machine) { m.Silence(true, false) }, false, nil},
		"partition":       {func(w *World, m *Machine) { w.Block(m, nil); w.Block(nil, m) }, false, nil},
		"blocked out":     {func(w *World, m *Machine) { w.Block(m, nil) }, false, nil},
		"blocked in":      {func(w *World, m *Machine) { w.Block(nil, m) }, true, nil},
		"frozen":          {func(_ *World, m *Machine) { m.Freeze() }, false, nil},
		"receiver frozen": {func(w *World, _ *Machine) { w.machines["to"].Freeze() }, false, nil},
		"cut while frozen": {func(w *World, m *Machine) {
			w.machines["to"].Freeze()
			m.Cut()
		}, false, nil},
		"thawed": {func(w *World, m *Machine) {
			m.Freeze()
			w.machines["to"].Freeze()
			w.Later(time.Second, m.Thaw)
			w.Later(2*time.Second, w.machines["to"].Thaw)
		}, true, nil},
		"healed": {func(w *World, m *Machine) {
			w.Block(m, nil)
			w.Block(nil, m)
			w.Later(time.Second, w.Heal)
		}, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(1)
			w.PacketBytes, w.SocketBytes = 7, 100
			text := bytes.Repeat([]byte("0123456789a"), 200)
			sender, receiver, from := &peer{out: text}, &peer{}, w.AddMachine("from")
			_, _ = w.AddMachine("to").Start().Listen("", receiver.accept)
			from.Start().Dial("to:1", sender.accept)
			w.Run(time.Minute, func() bool { return len(receiver.in) > 0 })
			c.strike(w, from)
			w.Run(time.Minute, nil)
			if !bytes.HasPrefix(text, receiver.in) || (len(receiver.in) == len(text)) != c.whole || !errors.Is(receiver.cause, c.cause) {
				t.Errorf("read %d of %d bytes, and then %v", len(receiver.in), len(text), receiver.cause)
			}
		})
	}
}

func TestAPowerLossNamesItsHarmTruly(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(200) {
		m := New(seed).AddMachine("m")
		d := m.NewDisk(func(string) {})
		disk, block := d.Open(m.Start(), 0), bytes.Repeat([]byte{1}, journal.BlockBytes)
		if err := disk.Do(journal.Op{Kind: journal.OpAllocate, File: "f", SizeBytes: 2 * journal.BlockBytes}); err != nil {
			t.Fatal(err)
		}
		for i := range int64(2) {
			disk.Start(journal.Op{Kind: journal.OpWrite, File: "f", Offset: i * journal.BlockBytes, Data: block}, nil)
		}
		harms := d.LosePower()
		first, second := bytes.Count(d.drive.Content("f")[:len(block)], block[:1]), bytes.Count(d.drive.Content("f")[len(block):], block[:1])
		for harm, want := range map[string]bool{
			Dropped:   first == 0 || second == 0,
			Torn:      first%len(block) > 0 || second%len(block) > 0,
			Reordered: first < len(block) && second == len(block),
		} {
			if slices.Contains(harms, harm) != want {
				t.Fatalf("%d and %d bytes were kept, and it says %v", first, second, harms)
			} else if want {
				seen[harm] = true
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("saw only %v", seen)
	}
}
