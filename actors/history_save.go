package actors

import (
	"maps"
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A history's checkpoint is the keys that are new since the last, and a root
// that the table names as it does a queue's. In the notation of record.go:
//
//	keys     10 key...
//	root     below chunks... senders... transactions...
//	chunk    record count           the record is written as a page's image is
//	sender   identity synced refused
//	tx       number key...          the keys as one string
//
// A key is 16 bytes. The root covers the messages before the ID below. Senders
// are in the order in which they are to be forgotten.
const (
	keyBytes     = len(DuplicateKey{})
	keysPerChunk = 16 << 10
	// scatteredChunks is how many small ones may gather before all are written afresh.
	scatteredChunks = 64
)

type historySaver struct {
	changed     bool
	unsavedKeys int
	seenBelow   journal.ID

	chunks         []keyChunk
	root           journal.Extent
	nudged, saving bool
}

type keyChunk struct {
	record journal.ID // 0 until it is synced
	count  int
}

// A historySave is the token of a checkpoint.
type historySave struct {
	chunks                         []keyChunk
	images, rootRecords, rootBytes int
}

func appendKeys(b []byte, keys *supervision.FIFO[DuplicateKey], from, to int) []byte {
	for i := from; i < to; i++ {
		b = append(b, keys.At(i)[:]...)
	}
	return b
}

// checkpoint returns what answers a nudge, if it is time to.
func (h *history) checkpoint(address *addressInfo) *journal.Append {
	if !h.nudged || h.saving {
		return nil
	}
	request := &journal.Append{Release: journal.Release{Holder: h.holder, Below: h.seenBelow}, Lazy: true}
	if h.nudged = false; !h.changed {
		return request
	}
	total := h.window.Len()
	fresh := min(h.unsavedKeys, total)
	// Each chunk that is left alone on the disk takes a block, so they should average that much.
	if len(h.chunks) > min(scatteredChunks+total/keysPerChunk, total*keyBytes/journal.BlockBytes) {
		fresh = total
	}
	keptFrom := len(h.chunks)
	for covered := fresh; covered < total && keptFrom > 0; covered += h.chunks[keptFrom].count {
		keptFrom--
	}
	token := &historySave{chunks: slices.Clone(h.chunks[keptFrom:])}
	for from := total - fresh; from < total; from += keysPerChunk {
		to := min(from+keysPerChunk, total)
		request.Records = append(request.Records, journal.Record{appendKeys([]byte{keysRecord}, &h.window, from, to)})
		token.chunks = append(token.chunks, keyChunk{count: to - from})
	}
	token.images = len(request.Records)
	token.rootRecords, token.rootBytes = addRoot(request, historyKey+address.name, h.encodeRoot(token.chunks))
	request.Keepers, request.Notify, request.Token = []journal.Holder{h.holder}, []supervision.Recipient{address.ref}, token
	h.changed, h.unsavedKeys, h.saving = false, 0, true
	return request
}

func (h *history) encodeRoot(chunks []keyChunk) []byte {
	b := appendNumbers(nil, uint64(h.seenBelow), uint64(len(chunks)))
	var written uint64
	for _, c := range chunks {
		record := 2 * uint64(c.record)
		if c.record == 0 {
			record, written = 2*written+1, written+1
		}
		b = appendNumbers(b, record, uint64(c.count))
	}
	b = appendNumbers(b, uint64(len(h.senders)))
	for _, s := range h.idle.All() {
		b = appendNumbers(b, (*s).identity, (*s).synced, (*s).refused)
	}
	for _, identity := range slices.Sorted(maps.Keys(h.senders)) {
		if s := h.senders[identity]; s.links > 0 {
			b = appendNumbers(b, identity, s.synced, s.refused)
		}
	}
	for _, tx := range slices.Sorted(maps.Keys(h.txKeys)) {
		keys := h.txKeys[tx]
		b = appendKeys(appendNumbers(b, uint64(tx), uint64(keys.Len()*keyBytes)), keys, 0, keys.Len())
	}
	return b
}

// onSaved returns the records that the history no longer needs.
func (h *history) onSaved(token *historySave, first journal.ID) (freed []journal.Extent) {
	for _, c := range h.chunks[:len(h.chunks)-(len(token.chunks)-token.images)] {
		freed = append(freed, c.extent())
	}
	if h.root.First != 0 {
		freed = append(freed, h.root)
	}
	for i := range token.images {
		token.chunks[len(token.chunks)-token.images+i].record = first + journal.ID(i)
	}
	h.chunks, h.root, h.saving = token.chunks, rootExtent(first+journal.ID(token.images), token.rootRecords, token.rootBytes), false
	return freed
}

func (c keyChunk) extent() journal.Extent {
	return journal.Extent{First: c.record, Last: c.record, SizeBytes: int64(c.count * keyBytes)}
}

// read fills an empty history from its entry in the table. What is missing, as
// after a salvage or the deletion of a namesake, is simply forgotten.
func (h *history) read(value []byte, read func(journal.ID) ([]byte, error)) error {
	root, first, extent, err := readRoot(value, read)
	if err != nil {
		return ignoreAbsence(err)
	}
	r := reader{rest: root}
	h.root, h.seenBelow = extent, journal.ID(r.number())
	for n := r.number(); n > 0 && r.err == nil; n-- {
		record := r.number()
		c := keyChunk{journal.ID(record / 2), int(r.number())}
		if record%2 == 1 {
			c.record += first
		}
		data, err := read(c.record)
		if err != nil {
			return err
		}
		if len(data) == 1+c.count*keyBytes && data[0] == keysRecord {
			h.chunks = append(h.chunks, c)
			h.replayKeys(data[1:], 0)
		}
	}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		h.replaySender(r.number(), r.number(), r.number())
	}
	for len(r.rest) > 0 {
		tx := txNumber(r.number())
		h.replayKeys(r.bytes(), tx)
	}
	h.changed, h.unsavedKeys = false, 0
	return r.err
}

// replayKeys lets a key pass from a transaction, which must then have rolled back, to whoever has it next.
func (h *history) replayKeys(keys []byte, tx txNumber) {
	for ; len(keys) >= keyBytes && h.windowKeys > 0; keys = keys[keyBytes:] {
		key := DuplicateKey(keys)
		if owner, known := h.keys.get(key); known && (owner == 0 || owner == tx) {
			if tx == 0 {
				h.keepAgain(key)
			}
			continue
		}
		if h.keys.set(key, tx); tx == 0 {
			h.keep(key)
		} else {
			h.keepForTx(key, tx)
		}
	}
}

func (h *history) replaySender(identity, sequence, refused uint64) {
	s := h.senders[identity]
	if s == nil || s.idleKey != h.idled { // It becomes the last to be forgotten.
		s = h.openSender(identity)
		h.closeSender(s, false)
	}
	s.synced, s.refused, h.changed = max(s.synced, sequence), max(s.refused, refused), true
	s.admitted[1], s.posted[1] = s.synced, s.synced
}
