package actors

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// The records that this package keeps in the journal. Change one, and [recordFormat]
// must change too, and be stored ahead of the first such record.
//
// Numbers are unsigned varints, and a string is its length and its bytes.
//
//	message  1 flags format time queues... address [rules] [queue id] [longBytes parts] [tx] [marks] [dead] headLength head body
//	part     2 bytes
//	ack      3 queue (gap count)...
//	claim    4 queue (gap count)...
//	page     5 see page_image.go
//	root     6 see root.go
//	failure  7 queue (id failures losses reason due)...
//	txAck    8 queue tx (gap count)...
//	decision 9 tx verdict
//	keys    10 see history_save.go
//	take    11 queue tx action priority claimed (gap count)...
//	marks      identity sequence refused key       the identity is eight bytes, and the key a string
//	dead       queue reason time failures
//	rules      priority ttl delay group lastValueKey [topics] [failures losses]    if the priority has hasTopics, and hasFailed
//
// A message is stored once. "queues..." is a count and the ids of the durable
// queues that get it. Its id is that of its record. With no queue it has only
// spilled from memory, and no later run knows of it.
//
// A message that moves gets a new record, whose "queue id" removes it from
// where it was. It is thus in one place whenever the log ends.
//
// A long body lies in parts, among other records. They count only once a
// message record lists them, as a string that is a [partList].
//
// An ack lists runs of message ids, each as its distance from the end of the
// run before (or from 0) and its length. A claim lists in the same way messages
// that may have been delivered, and that the queue's lease does not cover.
//
// A message with a tx, and a txAck, count only if a decision commits that transaction.
// A take is the txAck of an operator's [Change]. It also says whether its messages may have been delivered.
const (
	messageRecord  = 1
	partRecord     = 2
	ackRecord      = 3
	claimRecord    = 4
	pageRecord     = 5
	rootRecord     = 6
	failureRecord  = 7
	txAckRecord    = 8
	decisionRecord = 9
	keysRecord     = 10
	takeRecord     = 11

	flagTopic     = 1 << 0
	flagHasParts  = 1 << 1
	flagMoved     = 1 << 2
	flagHasRules  = 1 << 3
	flagTransient = 1 << 4
	flagInTx      = 1 << 5
	flagMarked    = 1 << 6
	flagDead      = 1 << 7

	// hasFailed marks the priority of a message whose deliveries have failed on another member of a cluster.
	hasFailed = 1 << 7
	hasTopics = 1 << 6

	// idsPerAck keeps an ack record small however scattered its ids are.
	idsPerAck = 16 << 10
)

// An origin is where a message has moved from. The zero value is nowhere.
type origin struct {
	queue journal.Holder
	id    uint64
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// encodeRouting is the stretch "queues... address" of a message record.
func encodeRouting(queues []journal.Holder, address string) []byte {
	b := binary.AppendUvarint(nil, uint64(len(queues)))
	for _, id := range queues {
		b = binary.AppendUvarint(b, uint64(id))
	}
	return appendString(b, address)
}

// encodeMessages returns a record for each message of b. They refer to the heads
// and bodies, and copy neither. Only a message that comes alone may have an origin.
func encodeMessages(b *batch, routing []byte, from origin) []journal.Record {
	records, usualBytes := make([]journal.Record, 0, len(b.messages)), len(routing)+12
	if b.marks != nil || b.keyed {
		usualBytes += 16 + keyBytes*int(flagIf(b.keyed, 1))
	}
	arena := make([]byte, 0, len(b.messages)*usualBytes)
	for i, m := range b.messages {
		var stamp mark
		if i < len(b.marks) && m.Durable {
			stamp = b.marks[i]
		}
		flags := flagIf(m.Topic, flagTopic) | flagIf(from.queue != 0, flagMoved) | flagIf(m.Urgency != 0 || m.Rules != nil || m.Failures != 0, flagHasRules) |
			flagIf(m.parts != "", flagHasParts) | flagIf(!m.Durable, flagTransient) | flagIf(b.tx != 0, flagInTx) |
			flagIf(stamp.sender != nil || m.Duplicate != DuplicateKey{}, flagMarked) | flagIf(m.DeadLetter != nil, flagDead)
		start := len(arena)
		arena = append(arena, messageRecord, flags, byte(m.Format))
		arena = append(binary.AppendUvarint(arena, uint64(m.TimeMillis)), routing...)
		if flags&flagHasRules != 0 {
			arena = appendRules(arena, m)
		}
		if from.queue != 0 {
			arena = appendNumbers(arena, uint64(from.queue), from.id)
		}
		if m.parts != "" {
			arena = appendString(appendNumbers(arena, uint64(m.LongBytes)), string(m.parts))
		}
		if b.tx != 0 {
			arena = appendNumbers(arena, uint64(b.tx))
		}
		if flags&flagMarked != 0 {
			arena = appendMarks(arena, stamp, &m.Duplicate)
		}
		if d := m.DeadLetter; d != nil {
			arena = appendNumbers(appendString(arena, d.Queue), uint64(d.Reason), uint64(d.TimeMillis), uint64(d.Failures))
		}
		arena = binary.AppendUvarint(arena, uint64(len(m.Head)))
		records = append(records, journal.Record{arena[start:], m.Head, m.Body})
	}
	return records
}

func appendMarks(b []byte, stamp mark, key *DuplicateKey) []byte {
	var identity, refused uint64
	if s := stamp.sender; s != nil {
		identity, refused = s.identity, s.refused
	}
	b = appendNumbers(binary.LittleEndian.AppendUint64(b, identity), stamp.sequence, refused)
	if *key == (DuplicateKey{}) {
		return append(b, 0)
	}
	return append(append(b, byte(keyBytes)), key[:]...)
}

func encodeFailures(records []journal.Record, queue journal.Holder, failed []failure) []journal.Record {
	for chunk := range slices.Chunk(failed, idsPerAck) {
		b := appendNumbers([]byte{failureRecord}, uint64(queue))
		for _, f := range chunk {
			b = appendNumbers(b, f.id, uint64(f.failures), uint64(f.losses), uint64(f.reason), uint64(f.dueMillis))
		}
		records = append(records, journal.Record{b})
	}
	return records
}

// A take is an entry that a change has taken, and that the journal has yet to hear of.
type take struct {
	taking
	claimed bool
	id      uint64
}

func encodeTakes(records []journal.Record, queue journal.Holder, takes []take) []journal.Record {
	for len(takes) > 0 {
		var ids [2][]uint64
		t := takes[0].taking
		for ; len(takes) > 0 && takes[0].taking == t; takes = takes[1:] {
			claimed := flagIf(takes[0].claimed, 1)
			ids[claimed] = append(ids[claimed], takes[0].id)
		}
		for claimed, some := range ids {
			records = encodeIDs(records, some, takeRecord, uint64(queue), uint64(t.tx), uint64(t.action), uint64(t.priority), uint64(claimed))
		}
	}
	return records
}

func appendRules(b []byte, m *Message) []byte {
	var rules Rules
	if m.Rules != nil {
		rules = *m.Rules
	}
	b = binary.AppendUvarint(binary.AppendUvarint(append(b, byte(m.Priority())|flagIf(m.Failures != 0, hasFailed)|flagIf(rules.Topics != "", hasTopics)), uint64(rules.TTLMillis)), uint64(rules.DelayMillis))
	if b = appendString(appendString(b, rules.Group), rules.LastValueKey); rules.Topics != "" {
		b = appendString(b, rules.Topics)
	}
	if m.Failures != 0 {
		b = appendNumbers(b, uint64(m.Failures), uint64(m.Losses))
	}
	return b
}

// encodeIDs appends the records of a kind that list ids after some fields. It sorts ids.
func encodeIDs(records []journal.Record, ids []uint64, kind byte, fields ...uint64) []journal.Record {
	slices.Sort(ids)
	for chunk := range slices.Chunk(ids, idsPerAck) {
		b := appendNumbers(append(make([]byte, 0, 32), kind), fields...)
		var end uint64
		for len(chunk) > 0 {
			count := 1
			for count < len(chunk) && chunk[count] == chunk[0]+uint64(count) {
				count++
			}
			b = binary.AppendUvarint(binary.AppendUvarint(b, chunk[0]-end), uint64(count))
			end, chunk = chunk[0]+uint64(count), chunk[count:]
		}
		records = append(records, journal.Record{b})
	}
	return records
}

// storedMessage is a message record taken apart. Its slices point into the record.
type storedMessage struct {
	flags                       byte
	format                      Format
	timeMillis, longBytes       int64
	urgency                     int8
	losses                      uint8
	failures                    uint16
	rules                       Rules
	from                        origin
	parts                       partList
	tx                          txNumber
	identity, sequence, refused uint64
	dead                        *DeadLetter
	address, key, head, body    []byte
}

// decode appends the record's queues to *queues, unless that is nil.
func (s *storedMessage) decode(data []byte, queues *[]journal.Holder) error {
	r := reader{rest: data}
	if r.byte() != messageRecord {
		return errors.New("it is not a message")
	}
	*s = storedMessage{flags: r.byte(), format: Format(r.byte()), timeMillis: int64(r.number())}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		if id := journal.Holder(r.number()); queues != nil {
			*queues = append(*queues, id)
		}
	}
	s.address = r.bytes()
	if s.flags&flagHasRules != 0 {
		priority := r.byte()
		s.urgency = int8(min(priority&^(hasFailed|hasTopics), MaxPriority)) - DefaultPriority
		s.rules = Rules{TTLMillis: int64(r.number()), DelayMillis: int64(r.number()), Group: string(r.bytes()), LastValueKey: string(r.bytes())}
		if priority&hasTopics != 0 {
			s.rules.Topics = string(r.bytes())
		}
		if priority&hasFailed != 0 {
			s.failures, s.losses = uint16(r.number()), uint8(r.number())
		}
	}
	if s.flags&flagMoved != 0 {
		s.from = origin{journal.Holder(r.number()), r.number()}
	}
	if s.flags&flagHasParts != 0 {
		s.longBytes, s.parts = int64(r.number()), partList(r.bytes())
	}
	if s.flags&flagInTx != 0 {
		s.tx = txNumber(r.number())
	}
	if s.flags&flagMarked != 0 {
		s.identity, s.sequence, s.refused, s.key = r.fixed(), r.number(), r.number(), r.bytes()
	}
	if s.flags&flagDead != 0 {
		s.dead = &DeadLetter{Queue: string(r.bytes()), Reason: Reason(r.number()), TimeMillis: int64(r.number()), Failures: uint32(r.number())}
	}
	s.head, s.body = slices.Clip(r.bytes()), r.rest
	return r.err
}

// message takes the address as a string that the caller has, so that messages share it.
func (s *storedMessage) message(address string) *Message {
	m := &Message{
		Head: s.head, Body: s.body, Format: s.format, Durable: s.flags&flagTransient == 0, Urgency: s.urgency,
		LongBytes: s.longBytes, Address: address, Topic: s.flags&flagTopic != 0, TimeMillis: s.timeMillis, parts: s.parts,
		DeadLetter: s.dead, Failures: s.failures, Losses: s.losses,
	}
	if s.rules != (Rules{}) {
		m.Rules = new(s.rules)
	}
	return m
}
