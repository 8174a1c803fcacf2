package bench

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps on a timerfd. Go's timers wake an idle process up to a
// millisecond late, which would be counted as the broker's latency.
type alarm struct {
	descriptor int
	file       *os.File
	stop       func() bool
}

// sleep must be given the same context each time.
func (a *alarm) sleep(ctx context.Context, d time.Duration) (err error) {
	if d <= 0 {
		return nil
	}
	if a.file == nil {
		if a.descriptor, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err != nil {
			return os.NewSyscallError("timerfd_create", err)
		}
		a.file = os.NewFile(uintptr(a.descriptor), "timer")
		a.stop = context.AfterFunc(ctx, func() { _ = a.file.SetReadDeadline(time.Now()) }) // It fails only once closed.
	}
	if err := unix.TimerfdSettime(a.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil); err != nil {
		return os.NewSyscallError("timerfd_settime", err)
	}
	var expiries [8]byte
	if _, err := a.file.Read(expiries[:]); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (a *alarm) close() {
	if a.file != nil {
		a.stop()
		a.file.Close()
	}
}
