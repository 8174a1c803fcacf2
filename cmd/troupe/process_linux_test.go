package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestASignalStopsTheBrokerCleanly(t *testing.T) {
	dir, lines := t.TempDir(), numberedLines(1, 50_000)
	b := serve(t, dir)
	b.command("send", "q").input(lines).exits(0)
	b.Kill()
	// The HTTP port opens just before recovery.
	for _, moment := range []string{"protocol=http", "msg=ready"} {
		for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
			p := command(t, "serve", "--data", dir)
			p.awaitLog(moment)
			check(t, p.Process.Signal(signal))
			p.exits(0)
		}
	}
	serve(t, dir).holds("q", lines)
}

// limitFileSize makes a process's writes fail from that offset on, as on a full disk.
func limitFileSize(p *process, sizeBytes uint64) {
	check(p.t, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: sizeBytes, Max: sizeBytes}, nil))
}

func TestABrokerThatCannotWriteConfirmsNothingAndExits(t *testing.T) {
	dir := t.TempDir()
	p := command(t, "serve", "--data", dir)
	_, address, _ := strings.Cut(p.awaitLog("protocol=plain"), "address=")
	command(t, "send", "q", "kept", "--url", "troupe://"+address).exits(0)
	limitFileSize(p, 0)
	command(t, "send", "q", "lost", "--url", "troupe://"+address).exits(1)
	p.exits(1, "troupe serve: ", "file too large")
	serve(t, dir).holds("q", "kept\n")
}

func TestReceiveAcknowledgesOnlyWhatFitsTheDisk(t *testing.T) {
	b, path := serve(t, t.TempDir()), filepath.Join(t.TempDir(), "out")
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	receive := b.command("receive", "q")
	receive.Stdout = file
	fits := numberedLines(1, 7) + "line"
	limitFileSize(receive.start(), uint64(len(fits)))
	b.command("send", "q").input(numberedLines(1, 100)).exits(0)

	receive.exits(1, "cannot print", "printed: 7")
	written, err := os.ReadFile(path)
	check(t, err)
	wantText(t, string(written), fits)
	b.holds("q", numberedLines(8, 100))
}

func TestAnInterruptedReceiveHasItsAcksOnDisk(t *testing.T) {
	dir, lines := t.TempDir(), numberedLines(1, 50_000)
	b := serve(t, dir)
	b.command("send", "q").input(lines).exits(0)
	// The pipe holds only a part of the rest.
	receive, out := follow(b, numberedLines(1, 10), "q")
	check(t, receive.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(out)
	check(t, err)
	receive.exits(0)
	b.Kill()
	serve(t, dir).holds("q", strings.TrimPrefix(lines, numberedLines(1, 10)+string(rest)))
}

func TestAnInterruptEndsAReceiveWhoseOutputIsStuck(t *testing.T) {
	t.Parallel()
	b, large := serve(t, t.TempDir()), strings.Repeat("x", 2<<20)+"\n"
	b.command("send", "q").input(large).exits(0)
	receive, _ := follow(b, "x", "q", "--count", "1")
	check(t, receive.Process.Signal(os.Interrupt))
	receive.exits(1, "got 0 of 1", "interrupted")
	b.holds("q", large)
}

func TestAnInterruptedSendReportsEvenIfTheSignalEchoes(t *testing.T) {
	t.Parallel()
	const echoPeriod = 250 * time.Millisecond
	for range 10 {
		send, began := slowPipe(serve(t, t.TempDir())), time.Now()
		// Signals that come too close together merge, so it takes many to be sure of a repeat.
		for range 1000 {
			check(t, send.Process.Signal(os.Interrupt))
		}
		send.exits(1)
		// After a stall that long, a repeat rightly counts as a second signal.
		if report := send.stderr.String(); report != "" || time.Since(began) < echoPeriod {
			wantParts(t, report, "interrupted", "confirmed: 1")
			return
		}
	}
	t.Error("it never reported")
}

func TestASecondSignalDoesNotWaitForTheBroker(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", "a").exits(0)
	receive, _ := follow(b, "a\n", "q")
	check(t, syscall.Kill(b.PID(), syscall.SIGSTOP))
	check(t, unix.Waitid(unix.P_PID, b.PID(), &unix.Siginfo{}, unix.WSTOPPED|unix.WNOWAIT, nil))
	check(t, receive.Process.Signal(syscall.SIGINT))
	check(t, receive.Process.Signal(syscall.SIGTERM))
	receive.exits(1)
	wantText(t, receive.stderr.String(), "")
}
