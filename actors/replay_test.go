package actors

import (
	"bytes"
	"log/slog"
	"slices"
	"testing"

	"github.com/troupemq/troupe/journal"
)

func flatten(records []journal.Record) (flat [][]byte) {
	for _, r := range records {
		flat = append(flat, bytes.Join(r[:], nil))
	}
	return flat
}

func stored(address string, queue journal.Holder, key uint64, body []byte) [][]byte {
	m := &Message{Head: []byte("head"), Body: body, Format: FormatNative, TimeMillis: 1234}
	return flatten(encodeMessages([]*Message{m}, encodeRouting([]journal.Holder{queue}, address), key, origin{}))
}

func recoverFrom(t *testing.T, records [][]byte, entries ...journal.Entry) *recovered {
	t.Helper()
	var replay Replay
	for i, data := range records {
		if err := replay.Visit(journal.ID(i+1), data); err != nil {
			t.Fatal(err)
		}
	}
	state, err := recoverState(&replay, entries, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestPartsCountOnlyWithTheirFinalRecord(t *testing.T) {
	body := func(b byte) []byte { return bytes.Repeat([]byte{b}, 2*partBytes+1) }
	a, b, cut, holed := stored("q", 1, 10, body('a')), stored("q", 1, 11, body('b')), stored("q", 1, 12, body('c')), stored("q", 1, 13, body('d'))
	state := recoverFrom(t, [][]byte{cut[0], a[0], b[0], b[1], cut[1], a[1], b[2], a[2], holed[0], holed[2]},
		queueEntry(&queueInfo{id: 1, name: "q", address: "q"}))

	var got [][]byte
	for _, e := range state.queues[0].store.entries.All() {
		if m := e.msg; string(m.Head) != "head" || m.TimeMillis != 1234 || m.Format != FormatNative {
			t.Errorf("read back %q, %d, %d", m.Head, m.TimeMillis, m.Format)
		}
		got = append(got, e.msg.Body)
	}
	if !slices.EqualFunc(got, [][]byte{body('b'), body('a')}, bytes.Equal) {
		t.Errorf("got %.5q", got)
	}
	if first := state.holds[0].First; first != 2 {
		t.Errorf("the journal is asked to keep from record %d, but a part lies at 2", first)
	}
}

func TestMessagesWhoseQueueWasNotSalvagedGetOne(t *testing.T) {
	state := recoverFrom(t, slices.Concat(stored("orders", 4, 0, nil), stored("taken", 5, 0, nil)), topicEntry("taken"))
	if len(state.queues) != 2 || state.queues[0].info.name != "orders" || state.queues[1].info.name != "salvaged.5" ||
		len(state.repairs) != 2 || state.lastID != 5 {
		t.Fatalf("got %+v", state)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(stored("q", 1, 0, []byte("body"))[0], flatten(encodeIDs(nil, ackRecord, 1, []uint64{1, 5, 6}))[0])
	f.Add([]byte{partRecord, 1, 0, 'x'}, []byte{messageRecord, flagHasParts, 1, 0, 1, 1, 1, 'q', 1, 1, 0})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var replay Replay
		if replay.Visit(1, first) != nil || replay.Visit(2, second) != nil {
			return
		}
		state, err := recoverState(&replay, nil, slog.New(slog.DiscardHandler))
		if err != nil || state.storedBytes > int64(len(first)+len(second))*(1+entryBytes)+2*OverheadBytes {
			t.Fatalf("%v, with %d bytes stored", err, state.storedBytes)
		}
	})
}
