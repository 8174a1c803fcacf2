package eventloop

import (
	"net"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/transport/gate"
)

// barFromEpoll makes the loop fail to watch a socket, as it would past fs.epoll.max_user_watches.
// epoll refuses a socket that it already has under the same number, so this adds it under the next free ones.
func barFromEpoll(t *testing.T, l *loop, socket int) {
	t.Helper()
	for range 32 {
		fd, err := duplicate(socket)
		must(t, err)
		defer syscall.Close(fd)
		must(t, unix.EpollCtl(int(l.poller.fd), unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: int32(fd)}))
	}
}

func TestANewSocketThatEpollRefusesGivesItsPlaceBack(t *testing.T) {
	n, address := serveEcho(t, Config{Loops: 1}, func(*conn) {})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dial(t, listener.Addr().String())
	before := gate.OpenInProcess()
	socket, err := n.loops.gate.Accept(listener)
	must(t, err)
	raw, err := socket.(*net.TCPConn).SyscallConn()
	must(t, err)
	must(t, raw.Control(func(fd uintptr) { barFromEpoll(t, n.loops.all[0], int(fd)) }))

	err = n.loops.serve(socket, func(supervision.Stream) supervision.Handler { return &echo{} })
	if open := gate.OpenInProcess() - before; err == nil || open != 0 {
		t.Errorf("the error is %v, and %d places are taken", err, open)
	}
	ping(t, dial(t, address))
}

func TestAParkedSocketThatEpollRefusesIsStillRead(t *testing.T) {
	pool := supervision.NewPool(1) // Its worker serves the wakes that come while the loop sleeps.
	t.Cleanup(pool.Close)
	served := make(chan *conn, 1)
	var once sync.Once
	n, address := serveEcho(t, Config{Loops: 1, Scheduler: pool}, func(c *conn) { once.Do(func() { served <- c }) })
	socket := dial(t, address)
	ping(t, socket)
	c := <-served
	c.Pause(true)
	fd := -1
	for deadline := time.Now().Add(30 * time.Second); fd < 0; runtime.Gosched() {
		if c.mu.Lock(); c.socket == nil {
			fd = c.fd
		}
		if c.mu.Unlock(); time.Now().After(deadline) {
			t.Fatal("the connection is not parked")
		}
	}
	barFromEpoll(t, n.loops.all[0], fd)

	c.Pause(false)
	for range 5 { // One that comes before the socket has run dry needs no epoll.
		ping(t, socket)
	}
}
