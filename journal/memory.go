package journal

import (
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// NewMemoryDisk returns an empty [Disk] that lives in memory and completes
// every operation at once.
func NewMemoryDisk() Disk { return &memoryDisk{files: map[string]*memoryFile{}} }

type memoryDisk struct {
	mu     sync.Mutex
	files  map[string]*memoryFile
	closed bool
}

type memoryFile struct {
	written   []byte // the rest is zeros
	sizeBytes int64
}

func (*memoryDisk) Kind() string            { return "memory" }
func (*memoryDisk) Path(file string) string { return "memory:" + file }

func (d *memoryDisk) List() ([]FileInfo, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var list []FileInfo
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		list = append(list, FileInfo{name, d.files[name].sizeBytes})
	}
	return list, nil
}

func (d *memoryDisk) Start(op Op, done func(error)) { done(d.Do(op)) }

func (d *memoryDisk) Do(op Op) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	file := d.files[op.File]
	switch {
	case d.closed:
		return fs.ErrClosed
	case op.Kind == OpSpace:
		*op.Space = Space{}
	case file != nil, op.Kind == OpSync && op.File == "":
	case op.Kind == OpAllocate:
		file = &memoryFile{}
		d.files[op.File] = file
	default:
		return fs.ErrNotExist
	}
	switch op.Kind {
	case OpRead:
		n := copy(op.Data, file.written[min(op.Offset, int64(len(file.written))):])
		clear(op.Data[n:])
	case OpWrite:
		if more := int(op.Offset) + len(op.Data) - len(file.written); more > 0 {
			file.written = append(file.written, make([]byte, more)...)
		}
		copy(file.written[op.Offset:], op.Data)
	case OpAllocate:
		file.sizeBytes = max(file.sizeBytes, op.SizeBytes)
	case OpRename:
		delete(d.files, op.File)
		d.files[op.To] = file
	case OpRemove:
		delete(d.files, op.File)
	case OpSync, OpSpace:
	}
	return nil
}

func (d *memoryDisk) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files, d.closed = nil, true
	return nil
}
