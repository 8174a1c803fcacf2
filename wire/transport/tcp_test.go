package transport_test

import (
	"bytes"
	"io"
	"net"
	"testing"
)

// These tests need a peer that misbehaves as no handler can, so a pipe has no part in them.

func TestPeerThatDoesNotReadCostsBoundedMemory(t *testing.T) {
	eachSocket(t, func(t *testing.T, p *peer, connect func() *net.TCPConn) {
		p.endless = true
		socket := connect()
		sentBytes := p.awaitStall()

		_, err := socket.Write([]byte("heartbeat"))
		must(t, err)
		p.expect([]byte("heartbeat"))

		// Output resumes with no Wake, and nothing was lost or overwritten meanwhile.
		got := make([]byte, sentBytes+8<<20)
		_, err = io.ReadFull(socket, got)
		must(t, err)
		if !bytes.Equal(got, pattern(0, len(got))) {
			t.Error("the bytes were damaged")
		}
	})
}

func TestAbortEndsAStall(t *testing.T) {
	eachSocket(t, func(_ *testing.T, p *peer, connect func() *net.TCPConn) {
		p.endless = true
		connect()
		p.awaitStall()
		p.stream.Abort()
		p.expectClosed(nil)
	})
}

func TestLastGivesUpOnAPeerThatDoesNotRead(t *testing.T) {
	eachSocket(t, func(_ *testing.T, p *peer, connect func() *net.TCPConn) {
		p.endless = true
		connect()
		p.awaitStall()
		p.sendLast(nil)
		p.expectClosed(nil)
	})
}

func TestLastGivesUpOnAPeerThatDoesNotClose(t *testing.T) {
	eachSocket(t, func(t *testing.T, p *peer, connect func() *net.TCPConn) {
		socket := connect()
		p.sendLast([]byte("bye"))
		p.expectClosed(nil)
		expectRest(t, socket, []byte("bye"))
	})
}

func TestLastDrainsABacklogWhileInputKeepsComing(t *testing.T) {
	eachSocket(t, func(t *testing.T, p *peer, connect func() *net.TCPConn) {
		p.endless = true
		socket := connect()
		p.awaitStall()
		p.sendLast(nil)
		p.await("last", func() bool { return p.saidLast })

		// A socket that had been closed outright would answer these with a reset.
		_, err := socket.Write(make([]byte, 1<<20))
		must(t, err)
		expectRest(t, socket, pattern(0, p.sentBytes))
		for range 100 {
			_, err := socket.Write([]byte("more"))
			must(t, err)
		}
		must(t, socket.Close())
		p.expectClosed(nil)
	})
}

func TestPeerThatHalfClosesGetsItsAnswer(t *testing.T) {
	eachSocket(t, func(t *testing.T, p *peer, connect func() *net.TCPConn) {
		p.echo = true
		socket := connect()
		_, err := socket.Write([]byte("question"))
		must(t, err)
		must(t, socket.CloseWrite())
		expectRest(t, socket, []byte("question"))
		p.expectClosed(io.EOF)
	})
}

func TestResetCountsAsThePeerClosing(t *testing.T) {
	eachSocket(t, func(t *testing.T, p *peer, connect func() *net.TCPConn) {
		p.endless = true
		socket := connect()
		must(t, socket.SetLinger(0))
		must(t, socket.Close())
		p.expectClosed(io.EOF)
	})
}

func TestWakeAfterCloseTouchesNoReusedDescriptor(t *testing.T) {
	checkLeaks(t)
	n, old, other := openTCP(t), newPeer(t), newPeer(t)
	dialPlain(t, n.listen(t, old.accept))
	old.awaitOpen()
	old.stream.Abort()
	old.expectClosed(nil)

	socket := dialPlain(t, n.listen(t, other.accept))
	other.awaitOpen()
	old.send([]byte("stale"))
	old.stream.Abort()
	other.sendLast([]byte("fresh"))
	expectRest(t, socket, []byte("fresh"))
}

func expectRest(t *testing.T, socket net.Conn, want []byte) {
	t.Helper()
	got, err := io.ReadAll(socket)
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes %.20q and then %v, want %d bytes %.20q", len(got), got, err, len(want), want)
	}
}
