package eventloop

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupemq/troupe/supervision"
)

// A counter answers each read, from a turn, with the number of reads that all connections had had by then.
type counter struct {
	*tally
	stream supervision.Stream
	unsent []byte
}

type tally struct {
	pool  *supervision.Pool
	reads atomic.Int64
	// The turn after a read of "wait" holds the loop, from held until release.
	held, release chan struct{}
	sockets       chan int
}

// Run holds the loop once its round has ended. Held in a read, it would ring the bell ahead of the peers' closes.
func (t *tally) Run() {
	close(t.held)
	<-t.release
}

func (c *counter) Input(data []byte) {
	if string(data) == "wait" {
		c.pool.Schedule(c.tally)
		return
	}
	c.reads.Add(1)
	c.pool.Schedule(c)
}

func (c *counter) Run() {
	c.unsent = append(c.unsent, byte(c.reads.Load()))
	c.stream.Wake()
}

func (c *counter) Output(scratch []byte, _ int) ([]byte, bool) {
	scratch, c.unsent = append(scratch, c.unsent...), nil
	return scratch, false
}

func (*counter) Closed(error) {}

// holdLoop returns count idle connections of a loop that is held until release. The sockets are the loop's ends.
func holdLoop(t *testing.T, count int) (n *Network, peers []net.Conn, sockets []int, release func()) {
	all := &tally{pool: supervision.NewPool(0), held: make(chan struct{}), release: make(chan struct{}), sockets: make(chan int, count+1)}
	n, err := New(Config{Scheduler: all.pool, Loops: 1})
	must(t, err)
	release = sync.OnceFunc(func() { close(all.release) })
	t.Cleanup(func() {
		release()
		must(t, n.Close())
	})
	listener, err := n.Listen("127.0.0.1:0", func(stream supervision.Stream) supervision.Handler {
		all.sockets <- stream.(*conn).fd
		return &counter{tally: all, stream: stream}
	})
	must(t, err)
	for range count + 1 {
		peers, sockets = append(peers, dial(t, listener.Address())), append(sockets, <-all.sockets)
	}
	_, err = peers[count].Write([]byte("wait"))
	must(t, err)
	<-all.held
	return n, peers[:count], sockets[:count], release
}

// await has a time-out only to turn a hang into a failure.
func await[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("gave up waiting")
	}
	return value
}

func awaitEvent(socket int, event int16) {
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: event}}, 30_000)
	}
}

// sendWhileHeld has the loop find a byte on each of count sockets at once.
func sendWhileHeld(t *testing.T, count int, halfClose bool) []net.Conn {
	_, peers, sockets, release := holdLoop(t, count)
	defer release()
	for i, peer := range peers {
		_, err := peer.Write([]byte{0})
		must(t, err)
		awaited := int16(unix.POLLIN)
		if halfClose {
			must(t, peer.(*net.TCPConn).CloseWrite())
			awaited = unix.POLLRDHUP
		}
		awaitEvent(sockets[i], awaited)
	}
	return peers
}

// This also fails if a new gnet hides its descriptor elsewhere.
func TestAllReadySocketsAreReadBeforeAnyTurn(t *testing.T) {
	const count = 8
	for _, peer := range sendWhileHeld(t, count, false) {
		answer := make([]byte, 1)
		if _, err := io.ReadFull(peer, answer); err != nil || answer[0] != count {
			t.Errorf("a turn ran after %d of %d reads: %v", answer[0], count, err)
		}
	}
}

func TestPeerThatHalfClosesDuringARoundIsAnswered(t *testing.T) {
	for _, peer := range sendWhileHeld(t, 4, true) {
		if answer, err := io.ReadAll(peer); err != nil || len(answer) != 1 {
			t.Errorf("the answer is %v, %v", answer, err)
		}
	}
}

// A chatterer has more to read after each read, until its turn has run.
type chatterer struct {
	echo
	peer atomic.Pointer[net.Conn] // nil while it only echoes
}

func (c *chatterer) Input(data []byte) {
	c.echo.Input(data)
	if peer := c.peer.Load(); peer != nil {
		if _, err := (*peer).Write(data); err == nil {
			awaitEvent(c.stream.(*conn).fd, unix.POLLIN)
		}
	}
}

func TestSocketThatIsAlwaysReadyKeepsNoRoundOpen(t *testing.T) {
	pool := supervision.NewPool(0)
	n, err := New(Config{Scheduler: pool, Loops: 1})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	c, hadTurn := &chatterer{}, make(chan struct{})
	listener, err := n.Listen("127.0.0.1:0", func(stream supervision.Stream) supervision.Handler {
		c.echo = echo{stream: stream, scheduler: pool, afterWake: func(*conn) {
			if c.peer.Swap(nil) != nil {
				close(hadTurn)
			}
		}}
		return c
	})
	must(t, err)
	peer := dial(t, listener.Address())
	ping(t, peer) // Enrolling has rung the bell, which would end the round too.
	c.peer.Store(&peer)
	ping(t, peer)
	await(t, hadTurn)
}

// A pauser pauses at every read, and resumes when it is told to.
type pauser struct {
	echo
	resume atomic.Bool
}

func (p *pauser) Input(data []byte) {
	p.stream.Pause(true)
	p.echo.Input(data)
}

func (p *pauser) Output(scratch []byte, room int) ([]byte, bool) {
	if p.resume.Swap(false) {
		p.stream.Pause(false)
	}
	return p.echo.Output(scratch, room)
}

func TestReadOfAParkedSocketHasItsTurnsRun(t *testing.T) {
	pool := supervision.NewPool(1) // The worker is for a wake from outside the loop.
	t.Cleanup(pool.Close)
	n, err := New(Config{Scheduler: pool, Loops: 1})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	p, turns := &pauser{}, make(chan *conn, 8)
	listener, err := n.Listen("127.0.0.1:0", func(stream supervision.Stream) supervision.Handler {
		p.echo = echo{stream: stream, scheduler: pool, afterWake: func(c *conn) { turns <- c }}
		return p
	})
	must(t, err)
	peer := dial(t, listener.Address())
	ping(t, peer)
	c := await(t, turns)
	c.mu.Lock() // The pass that answered has parked it.
	socket := c.fd
	c.mu.Unlock()

	_, err = peer.Write([]byte{0})
	must(t, err)
	awaitEvent(socket, unix.POLLIN)
	p.resume.Store(true)
	c.Wake()
	await(t, turns)
}

// gnet takes the event of its own stop together with the read, after which nothing would wake a loop that rests.
func TestLoopThatReadsWhileItIsClosedDoesNotRest(t *testing.T) {
	n, peers, sockets, release := holdLoop(t, 1)
	closed := make(chan error, 1)
	go func() { closed <- n.Close() }()
	for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
		_, err = n.loops.all[0].bell.Stat()
	}
	_, err := peers[0].Write([]byte{0})
	must(t, err)
	awaitEvent(sockets[0], unix.POLLIN)
	release()
	must(t, await(t, closed))
}

func TestRestingLoopMissesNoNewSocket(t *testing.T) {
	_, address := serveEcho(t, Config{Loops: 1}, func(*conn) {})
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() {
			for range 100 {
				socket := dial(t, address)
				ping(t, socket)
				socket.Close()
			}
		})
	}
	clients.Wait()
}
