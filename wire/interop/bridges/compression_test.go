package bridges

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/troupemq/troupe/journal/faultproxy"
	"github.com/troupemq/troupe/mgmt/admin"
)

func TestCompressionShrinksBothDirections(t *testing.T) {
	eachWay(t, func(t *testing.T, source, sink, owner *site, spec admin.BridgeSpec) {
		link, order := faultproxy.Start(t, "tcp", strings.TrimPrefix(spec.URL, "amqp://")), strings.Repeat(`{"shop":17,"item":"tea"}`, 1000)
		bodies := []string{order, strings.Repeat(order, 100), "last"}
		source.send("out", bodies...)
		spec.URL, spec.Compress = "troupe://"+link.Address, true
		owner.bridge(spec)
		sink.expect("in", bodies...)
		if crossedBytes := link.Out.Bytes.Load() + link.Back.Bytes.Load(); crossedBytes > int64(len(bodies[1]))/20 {
			t.Errorf("%d bytes have crossed for %d", crossedBytes, len(bodies[1]))
		}
	})
}

func TestAFarSideThatCannotCompressIsAStatus(t *testing.T) {
	t.Parallel()
	near, far := newSite(t), newSite(t)
	// With its first byte changed, the preamble is as unknown to this broker as it is to an older one.
	old := serve(t, func(socket net.Conn) {
		if broker, err := net.Dial("tcp", far.Address); err == nil {
			defer broker.Close()
			_, _ = io.WriteString(broker, "?TROUPZ\n")
			_, _ = io.Copy(socket, broker)
			_, _ = io.Copy(io.Discard, socket)
		}
	})
	near.send("out", "waits")
	near.bridge(admin.BridgeSpec{Queue: "out", URL: "troupe://" + old, To: "in", Compress: true})
	near.awaitState(admin.BridgeRetrying, "turn compression off")
	near.expect("out", "waits")
}
