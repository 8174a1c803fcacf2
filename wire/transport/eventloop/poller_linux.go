package eventloop

import (
	"reflect"
	"unsafe"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"
)

// A poller watches gnet's epoll descriptor, and takes none of its events.
// The zero value sees nothing and never waits, which costs only speed.
type poller struct {
	fd    int32
	known bool
}

// pollerOf has to look for the descriptor, which gnet does not export.
func pollerOf(loop gnet.EventLoop) poller {
	v := reflect.ValueOf(loop)
	for _, name := range []string{"poller", "fd"} {
		if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
			return poller{}
		}
		v = v.FieldByName(name)
	}
	if !v.CanInt() {
		return poller{}
	}
	return poller{int32(v.Int()), true}
}

func (p poller) hasEvents() bool {
	if !p.known {
		return false
	}
	polled, noWait := unix.PollFd{Fd: p.fd, Events: unix.POLLIN}, unix.Timespec{}
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&polled)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	return polled.Revents != 0
}

// awaitEvents may return early, and gnet then waits.
func (p poller) awaitEvents() {
	if p.known {
		_, _ = unix.Ppoll([]unix.PollFd{{Fd: p.fd, Events: unix.POLLIN}}, nil, nil)
	}
}
