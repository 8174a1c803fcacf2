package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/wire/client"
)

// With this variable set the test binary is the troupe command, with the race
// detector if the tests have it.
const beTroupe = "TEST_BINARY_IS_TROUPE"

func TestMain(m *testing.M) {
	if os.Getenv(beTroupe) != "" {
		main()
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TROUPE_") {
			must(os.Unsetenv(name))
		}
	}
	// No command may reach or bind a default port, where a real broker could be.
	hangUp, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go func() {
		for conn, err := hangUp.Accept(); err == nil; conn, err = hangUp.Accept() {
			conn.Close()
		}
	}()
	for name, value := range map[string]string{
		beTroupe: "1", "GORACE": "halt_on_error=1 atexit_sleep_ms=0",
		"TROUPE_API": "http://" + hangUp.Addr().String(),
		"TROUPE_URL": "troupe://" + hangUp.Addr().String(), "TROUPE_LISTEN": "127.0.0.1:0", "TROUPE_HTTP": "127.0.0.1:0",
	} {
		must(os.Setenv(name, value))
	}
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bounded ends a test that hangs. It also kills each command, so it is as long as the slowest test allows itself.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A process is one troupe command. Unless a test redirects them, its output is collected.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
	watched        *bufio.Reader // standard error, while it is read line by line
}

func command(t *testing.T, args ...string) *process {
	self, err := os.Executable()
	check(t, err)
	p := &process{Cmd: exec.CommandContext(bounded(t), self, args...), t: t}
	p.Dir, p.Stdout, p.Stderr = t.TempDir(), &p.stdout, &p.stderr
	return p
}

func (p *process) input(text string) *process {
	p.Stdin = strings.NewReader(text)
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.Start())
	p.t.Cleanup(func() { _ = p.Wait() }) // The test's context has ended, and killed it.
	return p
}

// awaitLog starts the process if need be, and returns the next line of standard error that has text.
func (p *process) awaitLog(text string) string {
	p.t.Helper()
	if p.watched == nil {
		p.Stderr = nil
		pipe, err := p.StderrPipe()
		check(p.t, err)
		p.watched = bufio.NewReader(io.TeeReader(pipe, &p.stderr))
		p.start()
	}
	for {
		line, err := p.watched.ReadString('\n')
		if err != nil {
			p.t.Fatalf("no %q in:\n%s", text, &p.stderr)
		}
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
	}
}

// exits runs the process to its end, checks its status and that standard error
// has each of the parts, and returns its standard output.
func (p *process) exits(status int, parts ...string) string {
	p.t.Helper()
	if p.Process == nil {
		p.start()
	}
	if p.watched != nil {
		_, _ = io.Copy(io.Discard, p.watched)
	}
	_ = p.Wait() // The status says it all.
	if p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%.200q: %v, want status %d:\n%s", p.Args[1:], p.ProcessState, status, &p.stderr)
	}
	wantParts(p.t, p.stderr.String(), parts...)
	return p.stdout.String()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %d bytes %.200q, want %d bytes %.200q", len(got), got, len(want), want)
	}
}

type broker struct {
	*child.Broker
	t *testing.T
}

func serve(t *testing.T, dir string, flags ...string) broker {
	t.Helper()
	b, err := child.Start(bounded(t), dir, flags...)
	check(t, err)
	t.Cleanup(b.Kill)
	return broker{b, t}
}

func (b broker) command(args ...string) *process {
	return command(b.t, append(args, "--url", b.URL)...)
}

func (b broker) dial() *client.Conn {
	b.t.Helper()
	conn, err := client.Dial(bounded(b.t), b.URL, client.NoReconnect())
	check(b.t, err)
	b.t.Cleanup(func() { conn.Close() })
	return conn
}

const endOfQueue = "end of queue"

// drain takes all that a queue holds. A last message of its own tells it when that is.
func (b broker) drain(queue string) (deliveries []*client.Delivery) {
	b.t.Helper()
	ctx, conn := bounded(b.t), b.dial()
	check(b.t, conn.Send(ctx, queue, client.Message{Body: []byte(endOfQueue)}))
	sub, err := conn.Subscribe(ctx, queue)
	check(b.t, err)
	for {
		d, err := sub.Receive(ctx)
		check(b.t, err)
		if string(d.Body) == endOfQueue {
			check(b.t, d.AckThrough(ctx))
			check(b.t, conn.Close())
			return deliveries
		}
		deliveries = append(deliveries, d)
	}
}

// holds drains a queue, and checks its bodies, one a line.
func (b broker) holds(queue, want string) {
	b.t.Helper()
	var got strings.Builder
	for _, d := range b.drain(queue) {
		fmt.Fprintf(&got, "%s\n", d.Body)
	}
	wantText(b.t, got.String(), want)
}

func numberedLines(first, last int) string {
	var lines strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&lines, "line %06d\n", i)
	}
	return lines.String()
}
