package eventloop

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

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

// sendWhileHeld has the loop find a byte on each of count sockets at once.
func sendWhileHeld(t *testing.T, count int, halfClose bool) (peers []net.Conn) {
	all := &tally{pool: supervision.NewPool(0), held: make(chan struct{}), release: make(chan struct{}), sockets: make(chan int, count+1)}
	n, err := New(Config{Scheduler: all.pool, Loops: 1})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	listener, err := n.Listen("127.0.0.1:0", func(stream supervision.Stream) supervision.Handler {
		all.sockets <- stream.(*conn).fd
		return &counter{tally: all, stream: stream}
	})
	must(t, err)
	var sockets []int
	for range count + 1 {
		peers, sockets = append(peers, dial(t, listener.Address())), append(sockets, <-all.sockets)
	}
	defer close(all.release)
	_, err = peers[count].Write([]byte("wait"))
	must(t, err)
	<-all.held
	for i, peer := range peers[:count] {
		_, err = peer.Write([]byte{0})
		must(t, err)
		awaited := int16(unix.POLLIN)
		if halfClose {
			must(t, peer.(*net.TCPConn).CloseWrite())
			awaited = unix.POLLRDHUP
		}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(sockets[i]), Events: awaited}}, 30_000)
		}
	}
	return peers[:count]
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
