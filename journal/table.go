package journal

import (
	"bytes"
	"slices"
)

// A table holds the latest value of each key, as of the last item encoded.
type table map[string]tableValue

type tableValue struct {
	value    []byte
	sequence uint64 // of the batch that holds it
}

func (t table) set(e Entry, sequence uint64) {
	if len(e.Value) == 0 {
		delete(t, e.Key)
	} else {
		t[e.Key] = tableValue{bytes.Clone(e.Value), sequence}
	}
}

// keysBefore lists, sorted, the keys whose values lie in batches before sequence.
func (t table) keysBefore(sequence uint64) []string {
	var keys []string
	for key, v := range t { // Any order: sorted below.
		if v.sequence < sequence {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (t table) encodedBytes(keys []string) (total int64) {
	for _, key := range keys {
		total += int64(itemHeaderBytes + keyLengthBytes + len(key) + len(t[key].value))
	}
	return total
}
