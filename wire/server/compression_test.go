package server

import (
	"testing"

	"github.com/troupemq/troupe/wire/internal/compressed"
)

// stored is a block that is not packed.
func stored(plain string) string {
	return string([]byte{0, byte(len(plain)), 0, byte(len(plain))}) + plain
}

func TestOnlyTheNativeProtocolIsSpokenWithinCompression(t *testing.T) {
	for _, test := range []struct{ blocks, log string }{
		{stored(compressed.Preamble), "refused a client of another protocol"},
		{stored("GET / HTTP/1.1\r\n"), "refused a client of another protocol"},
		{stored(amqpHeader), "refused a client of another protocol"},
		{"\x00\x09\x00\x02ab", "does not unpack"},
	} {
		p := connect()
		p.Write([]byte(compressed.Preamble + test.blocks))
		if p.Read(); !p.Last {
			t.Errorf("%q did not end the connection", test.blocks)
		}
		p.Handler.Closed(nil)
		p.expectLog(t, test.log)
	}
}
