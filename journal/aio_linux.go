package journal

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/troupemq/troupe/supervision"
)

const (
	// aioSlots is room for the batches in flight and the manifest, with some to spare.
	aioSlots = 16
	// probeSlot marks the read that tries the ring out, and later stops the reaper.
	probeSlot = aioSlots

	iocbRead  = 0
	iocbWrite = 1
)

// iocb and ioEvent are those of linux/aio_abi.h, for a little-endian machine.
type iocb struct {
	data    uint64
	_       uint32
	rwFlags uint32
	opcode  uint16
	_       int16
	fd      uint32
	buffer  uint64
	length  uint64
	offset  int64
	_       [2]uint64
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

// aio is a ring on Linux AIO. One goroutine blocks in io_getevents.
type aio struct {
	context uintptr
	probe   *os.File
	block   []byte // for the probe
	reaped  chan struct{}

	mu    sync.Mutex
	slots [aioSlots + 1]aioSlot
}

// An aioSlot keeps alive, and on the heap, all that the kernel has the address of.
type aioSlot struct {
	request iocb
	list    *iocb
	data    []byte
	done    func(error) // nil if the slot is free
}

// newAIO tries O_DIRECT, AIO and RWF_DSYNC out with a read, which changes
// nothing and works on a full disk.
func newAIO(probePath string) (ring, error) {
	if cpu.IsBigEndian {
		return nil, errors.New("AIO is not supported on big-endian machines")
	}
	probe, err := os.OpenFile(probePath, os.O_RDONLY|directFlag, 0)
	if err != nil {
		return nil, fmt.Errorf("O_DIRECT is refused: %w", err)
	}
	a := &aio{probe: probe, block: alignedBuffer(BlockBytes), reaped: make(chan struct{})}
	if _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, aioSlots+1, uintptr(unsafe.Pointer(&a.context)), 0); errno != 0 {
		_ = probe.Close()
		return nil, fmt.Errorf("io_setup is refused: %w", errno)
	}
	var events [1]ioEvent
	if err = a.submit(probeSlot, iocbRead, probe, 0, a.block); err == nil {
		if _, err = a.wait(events[:]); err == nil && events[0].result < 0 {
			err = unix.Errno(-events[0].result)
		}
	}
	if err != nil {
		_ = a.destroy()
		return nil, fmt.Errorf("AIO is refused: %w", err)
	}
	go a.reap()
	return a, nil
}

// write declines whatever the kernel will not take. Ordinary I/O then either
// does it or names the cause.
func (a *aio) write(file *os.File, offset int64, data []byte, done func(error)) bool {
	a.mu.Lock()
	slot := 0
	for slot < aioSlots && a.slots[slot].done != nil {
		slot++
	}
	if slot < aioSlots {
		a.slots[slot].data, a.slots[slot].done = data, done
	}
	a.mu.Unlock()
	if slot == aioSlots {
		return false
	}
	if a.submit(slot, iocbWrite, file, offset, data) != nil {
		a.free(slot)
		return false
	}
	return true
}

func (a *aio) submit(slot int, opcode uint16, file *os.File, offset int64, data []byte) error {
	s := &a.slots[slot]
	a.mu.Lock() // Orders this use of the slot before the next, which the kernel does unseen.
	s.request = iocb{
		data: uint64(slot), rwFlags: unix.RWF_DSYNC, opcode: opcode, fd: uint32(file.Fd()),
		buffer: uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))), length: uint64(len(data)), offset: offset,
	}
	s.list = &s.request
	a.mu.Unlock()
	if _, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, a.context, 1, uintptr(unsafe.Pointer(&s.list))); errno != 0 {
		return errno
	}
	return nil
}

func (a *aio) free(slot int) (done func(error), sizeBytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := &a.slots[slot]
	done, sizeBytes = s.done, int64(len(s.data))
	s.done, s.data = nil, nil
	return done, sizeBytes
}

func (a *aio) wait(events []ioEvent) (int, error) {
	for {
		n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, a.context, 1, uintptr(len(events)), uintptr(unsafe.Pointer(&events[0])), 0, 0)
		if errno == 0 && n > 0 {
			return int(n), nil
		}
		if errno != 0 && errno != unix.EINTR {
			return 0, errno
		}
	}
}

func (a *aio) reap() {
	defer close(a.reaped)
	events := make([]ioEvent, aioSlots)
	var yielder supervision.Yielder
	for {
		yielder.Yield()
		n, err := a.wait(events)
		if errors.Is(err, unix.EINVAL) {
			return // close could not wake it more gently.
		}
		if err != nil {
			panic(fmt.Sprintf("journal: io_getevents: %v", err))
		}
		for _, event := range events[:n] {
			if event.data == probeSlot {
				return
			}
			switch done, sizeBytes := a.free(int(event.data)); {
			case event.result < 0:
				done(unix.Errno(-event.result))
			case event.result < sizeBytes:
				done(fmt.Errorf("only %d of %d bytes were written", event.result, sizeBytes))
			default:
				done(nil)
			}
		}
	}
}

// close stops the reaper first: the kernel may give a destroyed context's
// number to another ring, whose events the reaper would then steal.
func (a *aio) close() error {
	if a.submit(probeSlot, iocbRead, a.probe, 0, a.block) == nil {
		<-a.reaped
	}
	err := a.destroy()
	<-a.reaped
	return err
}

func (a *aio) destroy() error {
	if _, _, errno := unix.Syscall(unix.SYS_IO_DESTROY, a.context, 0, 0); errno != 0 {
		return errors.Join(fmt.Errorf("io_destroy: %w", errno), a.probe.Close())
	}
	return a.probe.Close()
}
