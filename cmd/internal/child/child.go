// Package child runs `troupe serve` as a child of this very executable.
package child

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/troupemq/troupe/cmd/internal/trim"
)

const (
	keptLogLines = 200
	stopTimeout  = 10 * time.Second
)

// A Broker is a child process that serves on loopback ports of its own choice.
type Broker struct {
	// URL is for clients. The others are empty unless the flags ask for --listen-tls and --http.
	URL, TLSURL, HTTPAddress string

	command *exec.Cmd
	ready   chan struct{}
	exited  chan struct{}
	exitErr error // set before exited is closed

	mutex     sync.Mutex
	log       []string
	liveBytes int64
	liveAt    time.Time
}

// Start returns once the broker is ready. It takes no TROUPE_* variable from
// this process, so only dataDir and flags configure it.
func Start(ctx context.Context, dataDir string, flags ...string) (*Broker, error) {
	b, err := launch(ctx, append([]string{"--data", dataDir, "--listen", "127.0.0.1:0", "--http", ""}, flags...))
	if err != nil {
		return nil, err
	}
	select {
	case <-b.ready:
		return b, nil
	case <-b.exited:
		return nil, fmt.Errorf("the broker did not start (%v):\n%s", b.End(), b.Log())
	case <-ctx.Done():
		b.Kill()
		return nil, context.Cause(ctx)
	}
}

func launch(ctx context.Context, flags []string, variables ...string) (*Broker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program to start a broker: %w", err)
	}
	args := append([]string{"serve", "--log-format", "json"}, flags...)
	// The context covers only the start. After that, Stop or Kill ends the broker.
	command := exec.CommandContext(context.WithoutCancel(ctx), self, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TROUPE_") })
	command.Env = append(command.Env, variables...)
	dieWithParent(command)
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start a broker: %w", err)
	}
	b := &Broker{command: command, ready: make(chan struct{}), exited: make(chan struct{})}
	go func() {
		b.follow(log)
		b.exitErr = command.Wait()
		close(b.exited)
	}()
	return b, nil
}

func (b *Broker) follow(log io.Reader) {
	starting := true
	for in := bufio.NewReader(log); ; {
		line, err := in.ReadString('\n')
		b.mutex.Lock()
		b.log = append(b.log[max(len(b.log)-keptLogLines, 0):], line)
		b.mutex.Unlock()
		if err != nil {
			return
		}
		var record struct {
			Msg, Protocol, Address string
			LiveBytes              int64 `json:"live_bytes"`
		}
		if json.Unmarshal([]byte(line), &record) != nil {
			continue
		}
		switch {
		case record.Msg == trim.LogMessage:
			b.mutex.Lock()
			b.liveBytes, b.liveAt = record.LiveBytes, time.Now()
			b.mutex.Unlock()
		case !starting:
		case record.Msg == "listening" && strings.HasPrefix(record.Protocol, "http"):
			b.HTTPAddress = record.Address
		case record.Msg == "listening" && record.Protocol == "tls":
			b.TLSURL = "troupes://" + record.Address
		case record.Msg == "listening":
			b.URL = "troupe://" + record.Address
		case record.Msg == "ready":
			starting = false
			close(b.ready)
		}
	}
}

// PID is the process's id.
func (b *Broker) PID() int { return b.command.Process.Pid }

// Exited is closed when the process has ended.
func (b *Broker) Exited() <-chan struct{} { return b.exited }

// End is nil while the process lives.
func (b *Broker) End() *os.ProcessState {
	select {
	case <-b.exited:
		return b.command.ProcessState
	default:
		return nil
	}
}

// Log is the last lines that the broker wrote.
func (b *Broker) Log() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return strings.TrimSpace(strings.Join(b.log, ""))
}

// LiveHeap is what the broker last logged of it, and when. It does so only with --log-level=debug.
func (b *Broker) LiveHeap() (sizeBytes int64, at time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.liveBytes, b.liveAt
}

// Kill ends the broker as a crash would, and waits until it is gone.
func (b *Broker) Kill() {
	_ = b.command.Process.Kill() // It fails only if the process is gone.
	<-b.exited
}

// Stop sends SIGTERM, and returns an error with the log unless the broker exits
// with status 0. Where there is no such signal, it kills the broker.
func (b *Broker) Stop() error {
	if err := b.command.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		b.Kill()
		return nil
	}
	timer := time.AfterFunc(stopTimeout, b.Kill)
	defer timer.Stop()
	if <-b.exited; b.exitErr != nil {
		return fmt.Errorf("the broker did not stop cleanly (%w):\n%s", b.exitErr, b.Log())
	}
	return nil
}
