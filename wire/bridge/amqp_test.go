package bridge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/troupemq/troupe/wire/amqp/codec"
)

func TestAFarTopicIsNamedByItsCapability(t *testing.T) {
	for destination, want := range map[string]codec.Terminus{
		"topic://prices": {Address: "prices", Capabilities: []string{"topic"}},
		"/queues/inbox":  {Address: "/queues/inbox"},
	} {
		if diff := cmp.Diff(want, terminusOf(destination)); diff != "" {
			t.Errorf("%s: %s", destination, diff)
		}
	}
}
