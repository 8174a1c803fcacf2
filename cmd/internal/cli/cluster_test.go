package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
)

func TestADrainIsFollowedAndSaysWhatIsLeft(t *testing.T) {
	d := newDeskOf(t, troupe.Config{ClusterListen: "127.0.0.1:0", MemberName: "a"})
	d.line("send orders one").exits(0)
	wantText(t, d.line("cluster drain").exits(0), "a is draining\n")
	wantParts(t, d.line("why orders").exits(0), "This member is draining")
	for left := ""; !strings.Contains(left, "orders has 1 message: no member"); { // Until the queue has said what it holds.
		r := d.line("cluster drain --wait --timeout 50ms")
		r.exits(1, "a is not drained yet")
		if left = r.errOut; t.Failed() {
			return
		}
	}
	wantParts(t, d.line("cluster show").exits(0), "The member a is draining", "this one", "Left to drain:", "orders")

	// No node of a draining pair is ready.
	standby := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mgmt.Refuse(w, ops.NotActive(admin.Replicas{HAState: admin.HAStandby}))
	}))
	defer standby.Close()
	d.api = standby.URL + "," + d.broker.HTTPAddress()
	d.line("queue purge orders").exits(0)
	wantText(t, d.line("cluster drain --wait").exits(0), "a is drained, and may be stopped\n")
	wantText(t, d.line("cluster resume").exits(0), "a is active\n")
}
