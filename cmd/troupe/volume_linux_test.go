package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/wire/client"
)

const (
	volumeBytes  = 320 << 20
	minFreeBytes = 48 << 20
	// foreignBytes are taken from the start, so that removing the foreign file
	// frees more than minFreeBytes whatever the broker has kept.
	foreignBytes = 96 << 20

	inNamespace = "TEST_HAS_ITS_OWN_MOUNTS"
)

func TestAFullVolume(t *testing.T) {
	if os.Getenv(inNamespace) == "" {
		runInNamespace(t)
		return
	}
	v := mountVolume(t)
	v.take(foreignBytes)
	start := func() broker {
		return serveWithAPI(t, filepath.Join(v.dir, "data"), "--memory-limit=8MiB", fmt.Sprint("--min-free-disk=", minFreeBytes))
	}
	b := start()
	// Each step may free space, so the foreign file takes it before the next.
	full := func() {
		t.Helper()
		v.take(volumeBytes)
		check(t, remote.Client{URL: "http://" + b.HTTPAddress}.CheckReady(bounded(t)))
	}
	for _, queue := range []string{"purged", "deleted"} {
		b.command("send", queue).input(numberedLines(1, 1000)).exits(0)
	}
	first := startSender(b, 0)
	first.awaitHeld(v)
	if free := v.freeBytes(); free < minFreeBytes/4 {
		t.Errorf("the broker left only %d bytes free", free)
	}

	const consumed = 100
	full()
	ctx := bounded(t)
	sub, err := b.dial().Subscribe(ctx, "kept", client.Prefetch(0, 0))
	check(t, err)
	for number := range uint64(consumed) {
		d, err := sub.Receive(ctx)
		check(t, err)
		wantNumber(t, d, number)
		check(t, d.Ack(ctx))
	}
	check(t, sub.Close(ctx))
	full()
	wantParts(t, b.admin("queue", "purge", "purged").exits(0), "1,000 messages")
	full()
	wantParts(t, b.admin("queue", "delete", "deleted").exits(0), "1,000 messages")
	full()
	b.Kill()
	first.awaitEnd(client.ErrConnectionLost)

	v.take(volumeBytes)
	b = start()
	full()
	wantParts(t, b.admin("queue", "purge", "purged").exits(0), " 0 messages")
	b.admin("queue", "purge", "deleted").exits(1, "not found")
	full()
	// The first sender's last message is in doubt, so the second leaves its number out.
	inDoubt := first.next.Load()
	second := startSender(b, inDoubt+1)
	second.awaitHeld(v)
	full()

	second.last.Store(second.next.Load() + 10)
	v.removeForeignFile()
	second.awaitEnd(nil)

	number := uint64(consumed)
	for _, d := range b.drain("kept") {
		if number == inDoubt && !bytes.Equal(d.Body, numberedBody(number)) {
			number++
		}
		wantNumber(t, d, number)
		number++
	}
	if number != second.next.Load() {
		t.Errorf("the queue ends before message %d, but those before %d were confirmed", number, second.next.Load())
	}
	check(t, b.Stop())
}

// runInNamespace runs the test again in a process whose mounts are its own, and end with it.
func runInNamespace(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	// It outlasts the bounds inside it, which say what went wrong.
	p := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	var output bytes.Buffer
	p.Stdout, p.Stderr = &output, &output
	p.Env = append(os.Environ(), beTroupe+"=", inNamespace+"=1")
	p.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if err := p.Start(); err != nil {
		t.Skipf("this system permits no mount namespace: %v", err)
	}
	switch err := p.Wait(); {
	case err == nil && bytes.Contains(output.Bytes(), []byte("--- SKIP")):
		t.Skip(&output)
	case err != nil || !bytes.Contains(output.Bytes(), []byte("--- PASS")):
		t.Fatalf("%v:\n%s", err, &output)
	}
}

// A volume is a small file system, with a foreign file that is not the broker's.
type volume struct {
	t   *testing.T
	dir string
}

func mountVolume(t *testing.T) volume {
	dir := t.TempDir()
	err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", volumeBytes))
	if errors.Is(err, os.ErrPermission) {
		t.Skipf("this system permits no mount: %v", err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return volume{t, dir}
}

func (v volume) freeBytes() int64 {
	var stat unix.Statfs_t
	check(v.t, unix.Statfs(v.dir, &stat))
	return int64(stat.Bavail) * stat.Bsize
}

// take grows the foreign file by that much, or until the volume is full.
func (v volume) take(sizeBytes int) {
	file, err := os.OpenFile(filepath.Join(v.dir, "foreign"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(v.t, err)
	defer file.Close()
	for block := filler[:1<<20]; sizeBytes > 0 && err == nil; sizeBytes -= len(block) {
		_, err = file.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		check(v.t, err)
	}
}

func (v volume) removeForeignFile() { check(v.t, os.Remove(filepath.Join(v.dir, "foreign"))) }

func numberedBody(number uint64) []byte {
	return append(binary.BigEndian.AppendUint64(nil, number), filler[number%(1<<20):][:64<<10]...)
}

func wantNumber(t *testing.T, d *client.Delivery, number uint64) {
	t.Helper()
	if !bytes.Equal(d.Body, numberedBody(number)) {
		t.Fatalf("message %d is lost or damaged: got %d bytes that start with %.8x", number, len(d.Body), d.Body)
	}
}

// A sender sends numbered messages to the queue "kept", and waits for each confirm.
type sender struct {
	broker
	next  atomic.Uint64 // all before it are confirmed
	last  atomic.Uint64 // 0 for no end
	ended chan error
}

func startSender(b broker, first uint64) *sender {
	s := &sender{broker: b, ended: make(chan error, 1)}
	s.next.Store(first)
	go func(ctx context.Context, conn *client.Conn) {
		defer close(s.ended)
		for ; s.last.Load() == 0 || s.next.Load() <= s.last.Load(); s.next.Add(1) {
			if err := conn.Send(ctx, "kept", client.Message{Body: numberedBody(s.next.Load())}); err != nil {
				s.ended <- err
				return
			}
		}
	}(bounded(b.t), b.dial())
	return s
}

// awaitHeld returns once space is short and confirms have stopped. The broker
// tells a held sender nothing, so only silence shows it.
func (s *sender) awaitHeld(v volume) {
	s.t.Helper()
	for {
		before := s.next.Load()
		select {
		case err := <-s.ended:
			s.t.Fatalf("message %d was not held but failed: %v\n%s", s.next.Load(), err, s.Log())
		case <-time.After(500 * time.Millisecond):
		}
		if s.next.Load() == before && v.freeBytes() < 2*minFreeBytes {
			return
		}
	}
}

func (s *sender) awaitEnd(want error) {
	s.t.Helper()
	if err := <-s.ended; !errors.Is(err, want) {
		s.t.Fatalf("the sender ended at message %d with %v, want %v\n%s", s.next.Load(), err, want, s.Log())
	}
}
