package actors

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
)

// The entries that this package keeps in the journal's table, encoded as the
// records are:
//
//	topic/NAME   0
//	queue/ID     name address filter naming noLocal    an address equal to the name is a plain queue's
//	lease/ID     through count          see [lease]
//	history/NAME see history_save.go
//	branch/TX    format global branch heuristic time    a prepared transaction
//	last/0       id                     no queue has had a higher one, though its entry may be gone
//	root/ID      see store_root.go
const (
	topicKey   = "topic/"
	queueKey   = "queue/"
	leaseKey   = "lease/"
	rootKey    = "root/"
	lastKey    = "last/"
	historyKey = "history/"
	branchKey  = "branch/"
)

func keyOf(prefix string, id journal.Holder) string {
	return prefix + strconv.FormatUint(uint64(id), 10)
}

func topicEntry(name string) journal.Entry {
	return journal.Entry{Key: topicKey + name, Value: []byte{0}}
}

func queueEntry(q *queueInfo) journal.Entry {
	value := appendString(appendString(appendString(nil, q.name), q.address), q.filter.String())
	return journal.Entry{Key: keyOf(queueKey, q.id), Value: appendNumbers(value, uint64(q.naming), q.noLocal)}
}

func branchEntry(tx *transaction) journal.Entry {
	value := appendString(appendString(appendNumbers(nil, uint64(uint32(tx.xid.Format))), tx.xid.Global), tx.xid.Branch)
	return journal.Entry{Key: keyOf(branchKey, journal.Holder(tx.number)), Value: appendNumbers(value, uint64(tx.heuristic), uint64(tx.preparedMillis))}
}

// deletionEntries see to it that q's id, which old records name, is not used again.
func deletionEntries(q *queueInfo, lastID journal.Holder) []journal.Entry {
	return []journal.Entry{{Key: keyOf(lastKey, 0), Value: appendNumbers(nil, uint64(lastID))}, {Key: keyOf(queueKey, q.id)}}
}

func leaseEntry(id journal.Holder, l leased) journal.Entry {
	return journal.Entry{Key: keyOf(leaseKey, id), Value: binary.AppendUvarint(binary.AppendUvarint(nil, l.through), l.count)}
}

func decodeLease(value []byte) (leased, error) {
	r := reader{rest: value}
	l := leased{through: r.number(), count: r.number()}
	return l, r.err
}

// A table is the journal's table, decoded.
type table struct {
	topics       []string
	queues       map[journal.Holder]*queueInfo
	leases       map[journal.Holder]leased
	roots        map[journal.Holder][]byte
	lastID       journal.Holder
	historyRoots map[string][]byte
	branches     map[txNumber]*transaction
	// salvaged says that any record may be missing.
	salvaged bool
}

func decodeTable(entries []journal.Entry) (table, error) {
	t := table{
		queues: map[journal.Holder]*queueInfo{}, leases: map[journal.Holder]leased{}, roots: map[journal.Holder][]byte{},
		historyRoots: map[string][]byte{}, branches: map[txNumber]*transaction{},
	}
	for _, entry := range entries {
		if err := t.add(entry); err != nil {
			return t, fmt.Errorf("journal entry %q: %w", entry.Key, err)
		}
	}
	return t, nil
}

func (t *table) add(entry journal.Entry) error {
	if name, ok := strings.CutPrefix(entry.Key, topicKey); ok {
		t.topics = append(t.topics, name)
		return nil
	}
	if name, ok := strings.CutPrefix(entry.Key, historyKey); ok {
		t.historyRoots[name] = entry.Value
		return nil
	}
	if entry.Key == journal.SalvagedKey {
		t.salvaged = true
		return nil
	}
	prefix, digits, _ := strings.Cut(entry.Key, "/")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return err
	}
	id := journal.Holder(number)
	switch prefix + "/" {
	case queueKey:
		r := reader{rest: entry.Value}
		q := &queueInfo{id: id, name: string(r.bytes()), address: string(r.bytes())}
		q.filter, err = filter.Compile(string(r.bytes()))
		q.naming, q.noLocal, t.queues[id] = naming(r.number()), r.number(), q
		return cmp.Or(r.err, err)
	case branchKey:
		r := reader{rest: entry.Value}
		t.branches[txNumber(number)] = &transaction{
			number: txNumber(number), phase: prepared, xid: Xid{int32(r.number()), string(r.bytes()), string(r.bytes())},
			heuristic: fault.Code(r.number()), preparedMillis: int64(r.number()),
		}
		return r.err
	case lastKey:
		r := reader{rest: entry.Value}
		t.lastID = journal.Holder(r.number())
		return r.err
	case rootKey:
		t.roots[id] = entry.Value
		return nil
	case leaseKey:
		t.leases[id], err = decodeLease(entry.Value)
		return err
	}
	return fmt.Errorf("unknown kind %q", prefix)
}
