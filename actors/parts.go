package actors

import (
	"encoding/binary"
	"iter"

	"github.com/troupemq/troupe/journal"
)

// A partList names the records that hold a long body, each by its distance from
// the one before, as unsigned varints.
type partList string

// maxParts keeps a list within one record, beside the largest head.
const maxParts = 1 << 17

func newPartList(ids []journal.ID) partList {
	var b []byte
	var last journal.ID
	for _, id := range ids {
		b, last = binary.AppendUvarint(b, uint64(id-last)), id
	}
	return partList(b)
}

// next returns the part that follows last, and the rest of the list.
func (l partList) next(last journal.ID) (journal.ID, partList) {
	gap, n := binary.Uvarint([]byte(l[:min(len(l), binary.MaxVarintLen64)]))
	if n <= 0 {
		return 0, ""
	}
	return last + journal.ID(gap), l[n:]
}

func (l partList) all() iter.Seq[journal.ID] {
	return func(yield func(journal.ID) bool) {
		for id, rest := journal.ID(0), l; rest != ""; {
			if id, rest = rest.next(id); !yield(id) {
				return
			}
		}
	}
}
