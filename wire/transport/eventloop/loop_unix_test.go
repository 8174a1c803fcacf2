//go:build unix

package eventloop

import (
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/panjf2000/gnet/v2/pkg/logging"

	"github.com/troupemq/troupe/supervision"
)

// An echo answers through a turn of the scheduler, as an actor would.
type echo struct {
	stream    supervision.Stream
	scheduler supervision.Scheduler
	afterWake func(*conn)
	unsent    []byte
}

func (e *echo) Input(data []byte) {
	e.unsent = append(e.unsent, data...)
	e.scheduler.Schedule(e)
}

func (e *echo) Run() {
	e.stream.Wake()
	e.afterWake(e.stream.(*conn))
}

func (e *echo) Output(scratch []byte, _ int) ([]byte, bool) {
	scratch = append(scratch, e.unsent...)
	e.unsent = nil
	return scratch, false
}

func (*echo) Closed(error) {}

// serveEcho by default uses a pool with no workers, so only the loop can run a turn.
func serveEcho(t *testing.T, config Config, afterWake func(*conn)) (*Network, string) {
	if config.Scheduler == nil {
		config.Scheduler = supervision.NewPool(0)
	}
	n, err := New(config)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	listener, err := n.Listen("127.0.0.1:0", func(stream supervision.Stream) supervision.Handler {
		return &echo{stream: stream, scheduler: config.Scheduler, afterWake: afterWake}
	})
	must(t, err)
	return n, listener.Address()
}

func dial(t *testing.T, address string) net.Conn {
	socket, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(30*time.Second)))
	return socket
}

func ping(t *testing.T, socket net.Conn) {
	t.Helper()
	_, err := socket.Write([]byte("ping"))
	must(t, err)
	answer := make([]byte, 4)
	if _, err := io.ReadFull(socket, answer); err != nil || string(answer) != "ping" {
		t.Fatalf("the answer is %q, %v", answer, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoopRunsTurnsItselfAndTheirWakesRingNoBell(t *testing.T) {
	var turns, rings atomic.Int64
	_, address := serveEcho(t, Config{Loops: 1}, func(c *conn) {
		c.loop.mu.Lock()
		defer c.loop.mu.Unlock()
		if turns.Add(1) > 2 && c.loop.rung { // Enrolling the socket rings it too.
			rings.Add(1)
		}
	})
	socket := dial(t, address)
	for range 100 {
		ping(t, socket)
	}
	if turns.Load() < 100 || rings.Load() > 0 {
		t.Errorf("%d turns rang the bell %d times", turns.Load(), rings.Load())
	}
}

func TestConnectionsSpreadOverTheLoops(t *testing.T) {
	n, address := serveEcho(t, Config{Loops: 3}, func(*conn) {})
	for range 6 {
		ping(t, dial(t, address))
	}
	for i, l := range n.loops.all {
		if count := l.connCount.Load(); count != 2 {
			t.Errorf("loop %d has %d of 6 connections", i, count)
		}
	}
}

// hostLogger stands for the default logger, which would write to standard output.
type hostLogger struct {
	logging.Logger
	lines atomic.Int64
}

func (l *hostLogger) Debugf(string, ...any) { l.lines.Add(1) }
func (l *hostLogger) Infof(string, ...any)  { l.lines.Add(1) }

func TestNetworksLeaveTheDefaultLoggerAlone(t *testing.T) {
	defer logging.SetDefaultLoggerAndFlusher(logging.GetDefaultLogger(), logging.GetDefaultFlusher())
	host := &hostLogger{}
	logging.SetDefaultLoggerAndFlusher(host, nil)

	var networks sync.WaitGroup
	for range 4 {
		networks.Go(func() {
			n, address := serveEcho(t, Config{Loops: 2}, func(*conn) {})
			ping(t, dial(t, address))
			must(t, n.Close())
		})
	}
	networks.Wait()
	if logging.GetDefaultLogger() != host || host.lines.Load() > 0 {
		t.Errorf("the default logger is now a %T, and the old one got %d lines", logging.GetDefaultLogger(), host.lines.Load())
	}
}

type lineWriter chan string

func (w lineWriter) Write(line []byte) (int, error) {
	w <- string(line)
	return len(line), nil
}

func TestRunningOutOfDescriptorsHarmsNoOpenConnection(t *testing.T) {
	// Accepting takes one descriptor and enrolling a second, so either can fail.
	for name, spare := range map[string]int{"accept": 0, "enroll": 1} {
		t.Run(name, func(t *testing.T) {
			lines := make(lineWriter, 16)
			_, address := serveEcho(t, Config{Logger: slog.New(slog.NewTextHandler(lines, nil))}, func(*conn) {})
			old := dial(t, address)
			ping(t, old)

			// The socket comes first, or the listener could take its descriptor.
			var release func()
			dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
				release = useUpDescriptors(t, spare)
				return nil
			}}
			// A descriptor that the listener still held for the last connection may come free, and serve this one.
			var line string
			for line == "" {
				unlucky, err := dialer.Dial("tcp", address)
				must(t, err)
				defer unlucky.Close()
				select {
				case line = <-lines:
				case <-served(unlucky):
					release()
				case <-time.After(30 * time.Second):
					t.Fatal("the connection was neither served nor refused")
				}
			}
			if !strings.Contains(line, "too many open files") || !strings.Contains(line, address) {
				t.Errorf("the log says %s", line)
			}
			ping(t, old)

			release()
			ping(t, dial(t, address))
		})
	}
}

// served is closed if socket gets an echo.
func served(socket net.Conn) <-chan struct{} {
	echoed := make(chan struct{})
	go func() {
		_, _ = socket.Write([]byte{0}) // If it fails, so does the read.
		if n, _ := socket.Read(make([]byte, 1)); n > 0 {
			close(echoed)
		}
	}()
	return echoed
}

// useUpDescriptors lowers this process's own limit, and fills all but spare.
func useUpDescriptors(t *testing.T, spare int) (release func()) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: limit.Max}))
	var files []*os.File
	for file, err := os.Open(os.DevNull); err == nil; file, err = os.Open(os.DevNull) {
		files = append(files, file)
	}
	for _, file := range files[:spare] {
		file.Close()
	}
	release = sync.OnceFunc(func() {
		for _, file := range files[spare:] {
			file.Close()
		}
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	})
	t.Cleanup(release)
	return release
}
