package actors

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// recovered is the state that a broker starts from.
type recovered struct {
	topics      []string
	queues      []*queueHome
	lastID      journal.Holder
	holds       []journal.Hold
	storedBytes int64
	repairs     []journal.Entry
}

func recoverState(replay *Replay, entries []journal.Entry, log *slog.Logger) (*recovered, error) {
	t, err := decodeTable(entries)
	if err != nil {
		return nil, err
	}
	r := &recovered{topics: t.topics}
	r.redeclare(replay, t, log)
	for _, id := range slices.Sorted(maps.Keys(t.queues)) {
		home := &queueHome{info: t.queues[id], recovered: t.leases[id]}
		var incomplete int
		home.recovered.through, incomplete = home.store.restore(replay.queue(id), 0, home.recovered)
		delete(replay.queues, id)
		if incomplete > 0 {
			log.Warn("dropping messages whose bodies were not salvaged whole", "queue", home.info.name, "messages", incomplete)
		}
		if home.store.entries.Len() > 0 {
			r.holds = append(r.holds, journal.Hold{Holder: id, First: home.store.floor(new(uint64)), Last: journal.ID(home.store.lastID)})
		}
		r.storedBytes -= home.store.freedBytes
		home.store.freedBytes = 0
		r.queues = append(r.queues, home)
		r.lastID = max(r.lastID, id)
	}
	for _, id := range slices.Sorted(maps.Keys(t.leases)) {
		r.lastID = max(r.lastID, id)
	}
	return r, nil
}

// redeclare gives a queue to messages whose own was lost to damage and salvage:
// the one that they were sent to if that is certain, and else "salvaged.ID".
func (r *recovered) redeclare(replay *Replay, t table, log *slog.Logger) {
	taken := map[string]bool{}
	for _, name := range t.topics {
		taken[name] = true
	}
	for _, id := range slices.Sorted(maps.Keys(t.queues)) {
		taken[t.queues[id].name], taken[t.queues[id].address] = true, true
	}
	for _, id := range slices.Sorted(maps.Keys(replay.queues)) {
		r.lastID = max(r.lastID, id)
		_, first := replay.queues[id].live.Seek(0)
		if t.queues[id] != nil || first == nil {
			continue
		}
		name := fmt.Sprintf("salvaged.%d", id)
		if first.msg != nil && !first.msg.Topic && !taken[first.msg.Address] {
			name = first.msg.Address
		}
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		t.queues[id] = &queueInfo{id: id, name: name, address: name}
		r.repairs = append(r.repairs, queueEntry(t.queues[id]))
		log.Warn("declaring a queue for messages whose own was not salvaged", "queue", name, "messages", replay.queues[id].live.Len())
	}
}
