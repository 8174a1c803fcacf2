package actors

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
)

// The entries that this package keeps in the journal's table, encoded as the
// records are:
//
//	topic/NAME   flags jndi...          also a declared address that is no topic
//	queue/ID     name address filter naming noLocal [flags creator [keep size] jndi...]    an address equal to the name is a plain queue's; keep and size are a [Shadow]'s
//	lease/ID     through count          see [lease]
//	history/NAME see history_save.go
//	branch/TX    format global branch heuristic time [user]    a prepared transaction
//	last/0       id                     no queue has had a higher one, though its entry may be gone
//	identity     text                   see [XAIdentity]
//	format       number                 see [recordFormat]
//	member       bytes                  see [Broker.StoreMembership]
//	catalogue/KEY  JSON                 a [record]
//	peer/ID/KEY    text                 a [Fact] of another member
//	root/ID      see store_root.go
//
// The others are in definitions.go.
const (
	topicKey     = "topic/"
	queueKey     = "queue/"
	leaseKey     = "lease/"
	rootKey      = "root/"
	lastKey      = "last/"
	historyKey   = "history/"
	branchKey    = "branch/"
	identityKey  = "identity"
	catalogueKey = "catalogue/"
	peerKey      = "peer/"
	memberKey    = "member"
	formatKey    = "format"
)

// recordFormat is the latest of this package's entries and records. Data without a formatKey has format 1, whose
// readers refuse that key. Format 2 adds a cluster's, and only a member's data is given it, before any of those.
const recordFormat = 2

func formatEntry() journal.Entry {
	return journal.Entry{Key: formatKey, Value: appendNumbers(nil, recordFormat)}
}

// CheckFormat refuses a table that a later version has written. It is for [journal.Options.Accept].
func CheckFormat(entries []journal.Entry) error {
	if _, err := formatOf(entries); errors.Is(err, journal.ErrNewerFormat) {
		return err
	}
	return nil // Recovery reports damage.
}

// formatOf comes before any other entry is read, since those of a newer format would pass for damage.
func formatOf(entries []journal.Entry) (uint64, error) {
	i := slices.IndexFunc(entries, func(e journal.Entry) bool { return e.Key == formatKey })
	if i < 0 {
		return 1, nil
	}
	r := reader{rest: entries[i].Value}
	format := r.number()
	if format > recordFormat {
		return 0, fmt.Errorf("%w: its records have format %d, and this program reads up to %d; use a newer troupe", journal.ErrNewerFormat, format, recordFormat)
	}
	return format, r.err
}

func keyOf(prefix string, id journal.Holder) string {
	return prefix + strconv.FormatUint(uint64(id), 10)
}

const (
	flagDeclared = 1 << iota
	flagAnycast
	flagPaused
	flagShadow
)

func (t traits) flags() byte { return flagIf(t.declared, flagDeclared) | flagIf(t.paused, flagPaused) }

func appendStrings(b []byte, list []string) []byte {
	for _, s := range list {
		b = appendString(b, s)
	}
	return b
}

// readTraits takes the rest of an entry.
func readTraits(flags byte, r *reader) traits {
	t := traits{declared: flags&flagDeclared != 0, paused: flags&flagPaused != 0}
	for len(r.rest) > 0 {
		t.jndi = append(t.jndi, string(r.bytes()))
	}
	return t
}

func addressEntry(n *name) journal.Entry {
	return journal.Entry{Key: topicKey + n.name, Value: appendStrings([]byte{n.flags() | flagIf(!n.topic, flagAnycast)}, n.jndi)}
}

func queueEntry(q *queueInfo) journal.Entry {
	value := appendString(appendString(appendString(nil, q.name), q.address), q.filter.String())
	flags := q.flags() | flagIf(q.isShadow(), flagShadow)
	if value = appendNumbers(value, uint64(q.naming), q.noLocal); flags != 0 || q.creator != "" {
		value = appendString(append(value, flags), q.creator)
		if s := q.shadowing(); s.IsSet() {
			value = appendNumbers(value, uint64(s.Keep), uint64(s.SizeBytes))
		}
		value = appendStrings(value, q.jndi)
	}
	return journal.Entry{Key: keyOf(queueKey, q.id), Value: value}
}

func branchEntry(tx *transaction) journal.Entry {
	value := appendString(appendString(appendNumbers(nil, uint64(uint32(tx.xid.Format))), tx.xid.Global), tx.xid.Branch)
	if value = appendNumbers(value, uint64(tx.heuristic), uint64(tx.preparedMillis)); tx.user != "" {
		value = appendString(value, tx.user)
	}
	return journal.Entry{Key: keyOf(branchKey, journal.Holder(tx.number)), Value: value}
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
	addresses    []storedAddress
	defined      Defined
	queues       map[journal.Holder]*queueInfo
	leases       map[journal.Holder]leased
	roots        map[journal.Holder][]byte
	lastID       journal.Holder
	historyRoots map[string][]byte
	branches     map[txNumber]*transaction
	identity     string
	format       uint64
	membership   []byte
	records      map[string]*record
	peerFacts    []journal.Entry
	// salvaged says that any record may be missing.
	salvaged bool
}

type storedAddress struct {
	name  string
	topic bool
	traits
}

func decodeTable(entries []journal.Entry) (table, error) {
	t := table{
		queues: map[journal.Holder]*queueInfo{}, leases: map[journal.Holder]leased{}, roots: map[journal.Holder][]byte{},
		historyRoots: map[string][]byte{}, branches: map[txNumber]*transaction{}, records: map[string]*record{},
	}
	var err error
	if t.format, err = formatOf(entries); err != nil {
		return t, err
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
		r := reader{rest: entry.Value}
		flags := r.byte()
		t.addresses = append(t.addresses, storedAddress{name, flags&flagAnycast == 0, readTraits(flags, &r)})
		return r.err
	}
	if isDefinition, err := t.defined.load(entry); isDefinition {
		return err
	}
	if name, ok := strings.CutPrefix(entry.Key, historyKey); ok {
		t.historyRoots[name] = entry.Value
		return nil
	}
	if key, ok := strings.CutPrefix(entry.Key, catalogueKey); ok {
		return t.addRecord(key, entry.Value)
	}
	if strings.HasPrefix(entry.Key, peerKey) {
		t.peerFacts = append(t.peerFacts, entry)
		return nil
	}
	if entry.Key == identityKey {
		t.identity = string(entry.Value)
		return nil
	}
	if entry.Key == formatKey {
		return nil
	}
	if entry.Key == memberKey {
		t.membership = entry.Value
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
		if len(r.rest) > 0 {
			flags := r.byte()
			if q.creator = string(r.bytes()); flags&flagShadow != 0 {
				q.setShadow(Shadow{time.Duration(r.number()), int64(r.number())})
			}
			q.traits = readTraits(flags, &r)
		}
		return cmp.Or(r.err, err)
	case branchKey:
		r := reader{rest: entry.Value}
		t.branches[txNumber(number)] = &transaction{
			number: txNumber(number), phase: prepared, xid: Xid{int32(r.number()), string(r.bytes()), string(r.bytes())},
			heuristic: fault.Code(r.number()), preparedMillis: int64(r.number()),
		}
		if len(r.rest) > 0 {
			t.branches[txNumber(number)].user = string(r.bytes())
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
