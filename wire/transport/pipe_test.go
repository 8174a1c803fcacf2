package transport_test

import (
	"net"
	"testing"

	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/transport"
)

func steppedPair(t *testing.T) (scheduler *stepped.Scheduler, pipe *transport.Pipe, dialer, acceptor *peer) {
	scheduler, dialer, acceptor = &stepped.Scheduler{}, newPeer(t), newPeer(t)
	pipe = transport.NewPipe(scheduler)
	_, err := pipe.Listen("broker", acceptor.accept)
	must(t, err)
	pipe.Dial("broker", dialer.accept)
	return scheduler, pipe, dialer, acceptor
}

func TestPipeTurnsAreBoundedAndWakesCoalesce(t *testing.T) {
	scheduler, _, dialer, acceptor := steppedPair(t)
	scheduler.Drain()
	for range 4 {
		dialer.send(pattern(0, 1<<20))
	}
	if scheduler.Len() != 1 || acceptor.receivedBytes != 0 {
		t.Fatalf("four Wakes made %d turns and moved %d bytes", scheduler.Len(), acceptor.receivedBytes)
	}
	scheduler.Step()
	if acceptor.receivedBytes == 0 || acceptor.receivedBytes > 1<<20 {
		t.Errorf("one turn moved %d bytes", acceptor.receivedBytes)
	}
	scheduler.Drain()
	if acceptor.receivedBytes != 4<<20 {
		t.Errorf("all turns moved %d bytes", acceptor.receivedBytes)
	}
}

func TestPipeClosesWithoutATurn(t *testing.T) {
	scheduler, pipe, open, acceptor := steppedPair(t)
	scheduler.Drain()
	dialing := newPeer(t)
	pipe.Dial("broker", dialing.accept)
	open.send([]byte("too late"))

	pipe.Close()
	for _, p := range []*peer{open, acceptor, dialing} {
		p.expectClosed(net.ErrClosed)
	}
	scheduler.Drain() // The peers object to any further call.
}
