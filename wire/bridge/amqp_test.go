package bridge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/troupemq/troupe/wire/amqp/codec"
)

func TestAFarDestinationSaysItsKind(t *testing.T) {
	for destination, want := range map[string]codec.Terminus{
		"topic://prices": {Address: "prices", Capabilities: []string{"topic"}},
		"queue://inbox":  {Address: "inbox", Capabilities: []string{"queue"}},
		"inbox":          {Address: "inbox", Capabilities: []string{"queue"}},
		"prices::audit":  {Address: "prices::audit"},
		"/queues/inbox":  {Address: "/queues/inbox"},
	} {
		if diff := cmp.Diff(want, terminusOf(destination)); diff != "" {
			t.Errorf("%s: %s", destination, diff)
		}
	}
}
