package actors

import (
	"errors"
	"testing"

	"github.com/troupemq/troupe/journal"
)

func TestANewerFormatOfRecordsIsRefusedAsSuch(t *testing.T) {
	newer := []journal.Entry{{Key: "a/new-kind", Value: []byte{1}}, {Key: formatKey, Value: []byte{recordFormat + 1}}}
	if _, err := decodeTable(newer); !errors.Is(err, journal.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAMemberRaisesTheFormatOnce(t *testing.T) {
	entries := []journal.Entry{{Key: identityKey, Value: []byte("id")}}
	for _, want := range []uint64{1, recordFormat} {
		stored, err := decodeTable(entries)
		r := recovery{table: stored}
		if r.identifyMember(); err != nil || stored.format != want || (len(r.repairs) == 0) != (want == recordFormat) {
			t.Fatalf("got format %d and %v, and writes %v", stored.format, err, r.repairs)
		}
		entries = append(entries, r.repairs...)
	}
}
