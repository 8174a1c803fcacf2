// Package gate keeps connections from using up the process's descriptors, which
// the journal needs too, and refuses at once those that it cannot admit.
package gate

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// warningInterval keeps a shortage from flooding the log.
const warningInterval = 10 * time.Second

// A Gate admits connections from any number of listeners. It is safe for concurrent use.
type Gate struct {
	log *slog.Logger
	// share is how many connections may be open under a limit of descriptors.
	share func(limit int) int

	mu   sync.Mutex
	open int
	// spare is given up when something else has taken all descriptors. Without
	// it a connection could not be accepted, and so not closed either.
	spare  *os.File
	warned time.Time
	closed bool
}

var allOpen atomic.Int64

// OpenInProcess counts the connections that all gates have admitted and not released.
func OpenInProcess() int64 { return allOpen.Load() }

// ForClients returns a gate that leaves alone the descriptors which are open
// now, those of [ForHTTP], some for the journal, and as many as reserved.
func ForClients(log *slog.Logger, reserved int) *Gate {
	const journal = 20
	inUse, _ := os.ReadDir("/dev/fd") // Where there is no such list, the margin has to do.
	reserved += len(inUse) + journal
	return newGate(log, func(limit int) int { return max(1, limit-reserved-httpShare(limit)-min(limit/32, 1024)) })
}

func newGate(log *slog.Logger, share func(int) int) *Gate {
	g := &Gate{log: log, share: share}
	_ = g.keepSpare() // Each admission tries again.
	return g
}

// Accept returns the next connection that is admitted. Call Release when it has closed.
func (g *Gate) Accept(from net.Listener) (net.Conn, error) {
	for {
		socket, err := from.Accept()
		if isShortage(err) && g.GiveUpSpare() {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err = g.admit(); err == nil {
			return socket, nil
		}
		socket.Close()
		g.Warn(from, err)
	}
}

func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func (g *Gate) admit() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// The limit is read each time, since an operator may raise it for a running broker.
	if limit := descriptorLimit(); g.open >= g.share(limit) {
		return fmt.Errorf("%d connections are open, which is all that a limit of %d descriptors allows", g.open, limit)
	}
	if err := g.keepSpare(); isShortage(err) {
		return err
	}
	g.open++
	allOpen.Add(1)
	return nil
}

func (g *Gate) keepSpare() (err error) {
	if g.spare == nil && !g.closed {
		g.spare, err = os.Open(os.DevNull)
	}
	return err
}

// Release makes room for another connection.
func (g *Gate) Release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open--
	allOpen.Add(-1)
}

// GiveUpSpare frees one descriptor, if it can. No connection is admitted until the gate has it back.
func (g *Gate) GiveUpSpare() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	spare := g.spare
	g.spare = nil
	return spare != nil && spare.Close() == nil
}

// Warn logs why a listener takes no connections, unless it has just done so.
func (g *Gate) Warn(listener net.Listener, cause error) {
	g.mu.Lock()
	due := time.Since(g.warned) >= warningInterval
	if due {
		g.warned = time.Now()
	}
	g.mu.Unlock()
	if due {
		g.log.Warn("refusing new connections for now; if descriptors have run out, raise the limit (ulimit -n)",
			"address", listener.Addr().String(), "cause", cause.Error())
	}
}

// Close frees the gate's own descriptor.
func (g *Gate) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.GiveUpSpare()
}
