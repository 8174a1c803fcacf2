//go:build unix

package eventloop

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"
	"github.com/panjf2000/gnet/v2/pkg/pool/goroutine"
)

// readBytes is the most that one connection is read before the next has its turn.
const readBytes = 256 << 10

// The package comment says why. Nothing that is used here submits to the pool.
func init() { goroutine.DefaultWorkerPool.Release() }

// defaultLoggerMu keeps two engines from restoring each other's logger.
var defaultLoggerMu sync.Mutex

// startEngine starts a gnet engine of one loop.
func startEngine(events gnet.EventHandler, log *slog.Logger) (*gnet.Client, error) {
	// NewClient makes its logger the default of the whole process. Start logs
	// there; the running engine uses its own. So the default can be put back.
	defaultLoggerMu.Lock()
	defer defaultLoggerMu.Unlock()
	defer logging.SetDefaultLoggerAndFlusher(logging.GetDefaultLogger(), logging.GetDefaultFlusher())

	engine, err := gnet.NewClient(events,
		gnet.WithNumEventLoop(1),
		gnet.WithReadBufferCap(readBytes),
		gnet.WithLogger(engineLogger{log}),
		// This leaves the socket alone: the net package has set TCP_NODELAY, and
		// gnet leaks the descriptor if setting it again fails, as after a reset.
		gnet.WithTCPNoDelay(gnet.TCPDelay))
	if err != nil {
		return nil, err
	}
	return engine, engine.Start()
}

// engineLogger drops gnet's chatter. Its one warning is of an event for a
// connection that was closed earlier in the same round, which is routine here.
type engineLogger struct{ log *slog.Logger }

func (engineLogger) Debugf(string, ...any) {}
func (engineLogger) Infof(string, ...any)  {}
func (engineLogger) Warnf(string, ...any)  {}

func (l engineLogger) Errorf(format string, args ...any) {
	l.log.Error("event loop failed", "cause", fmt.Sprintf(format, args...))
}

func (l engineLogger) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
