package journal_test

import (
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
)

func TestNoGrowthIsStoredBehindSomeThatWasDeclined(t *testing.T) {
	v := newVolume(t, -1)
	v.fill()
	grow := func(token int) {
		v.post(&journal.Append{Records: []journal.Record{{{1}}}, Growth: true, Token: token})
		v.settle()
	}
	v.post(journal.Stopping{})
	grow(0)
	v.drive.SetCapacity(2 * volumeBytes)
	v.wait(3 * time.Second)
	grow(1)
	v.post(&journal.Append{Records: []journal.Record{{{1}}}, Token: 2})
	v.settle()
	v.expect(0, 3)
	for i, answer := range v.inbox {
		if _, declined := answer.(journal.Declined); declined != (i < 2) {
			t.Fatalf("%#v", v.inbox)
		}
	}
}
