package faultdisk

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/troupemq/troupe/journal"
)

const (
	blockBytes  = journal.BlockBytes
	sectorBytes = 512
)

// A block is never changed, so images share it. Its trailing zero sectors are left off.
type block []byte

var zeroSector [sectorBytes]byte

func newBlock(data []byte) block {
	for len(data) > 0 && bytes.Equal(data[len(data)-sectorBytes:], zeroSector[:]) {
		data = data[:len(data)-sectorBytes]
	}
	return bytes.Clone(data)
}

func (b block) whole() (data [blockBytes]byte) {
	copy(data[:], b)
	return data
}

// tear returns b with a random choice of its sectors taken from other.
func (b block) tear(other block, random *rand.Rand) block {
	mixed, from := b.whole(), other.whole()
	for at := 0; at < blockBytes; at += sectorBytes {
		if random.IntN(2) == 0 {
			copy(mixed[at:at+sectorBytes], from[at:])
		}
	}
	return newBlock(mixed[:])
}

// An image is the content of a file.
type image struct {
	sizeBytes int64
	blocks    []block // up to the last that was written
}

func (m *image) clone() image { return image{m.sizeBytes, slices.Clone(m.blocks)} }

func (m *image) get(index int) block {
	if index >= len(m.blocks) {
		return nil
	}
	return m.blocks[index]
}

func (m *image) set(index int, b block) {
	if index >= len(m.blocks) {
		m.blocks = append(m.blocks, make([]block, index+1-len(m.blocks))...)
	}
	m.blocks[index] = b
}

func (m *image) read(offset int64, data []byte) {
	clear(data)
	for at, index := 0, int(offset/blockBytes); at < len(data) && index < len(m.blocks); at, index = at+blockBytes, index+1 {
		copy(data[at:], m.blocks[index])
	}
}

func (m *image) truncate(sizeBytes int64) {
	m.sizeBytes = sizeBytes
	if last := int(sizeBytes / blockBytes); last < len(m.blocks) {
		data := m.blocks[last].whole()
		clear(data[sizeBytes%blockBytes:])
		m.blocks = append(m.blocks[:last], newBlock(data[:]))
	}
}

type file struct {
	seen, durable image
	unsynced      []patch // oldest first
}

// A patch is an unsynced write of one block.
type patch struct {
	index  int
	block  block
	doomed bool // its sync failed, and no later one will write it
}

// write syncs only its own blocks, as O_DIRECT with RWF_DSYNC does.
func (f *file) write(offset int64, data []byte, reach progress, random *rand.Rand) {
	first := int(offset / blockBytes)
	end := first + len(data)/blockBytes
	if reach == synced {
		f.unsynced = slices.DeleteFunc(f.unsynced, func(p patch) bool { return first <= p.index && p.index < end })
		f.durable.sizeBytes = max(f.durable.sizeBytes, offset+int64(len(data)))
	}
	for index := first; index < end; index, data = index+1, data[blockBytes:] {
		if reach == partway && random.IntN(2) == 0 {
			continue
		}
		b := newBlock(data[:blockBytes])
		f.seen.set(index, b)
		if reach == synced {
			f.durable.set(index, b)
		} else {
			f.unsynced = append(f.unsynced, patch{index, b, reach == syncFailed && random.IntN(2) == 0})
		}
	}
}

func (f *file) sync() {
	for _, p := range f.unsynced {
		if !p.doomed {
			f.durable.set(p.index, p.block)
		}
	}
	f.durable.sizeBytes = f.seen.sizeBytes
	f.seen, f.unsynced = f.durable.clone(), nil
}

func (f *file) losePower(random *rand.Rand) {
	for _, i := range random.Perm(len(f.unsynced)) {
		switch p := f.unsynced[i]; random.IntN(4) {
		case 0:
		case 1:
			f.durable.set(p.index, f.durable.get(p.index).tear(p.block, random))
		default:
			f.durable.set(p.index, p.block)
		}
	}
	if f.durable.sizeBytes != f.seen.sizeBytes && random.IntN(2) == 0 {
		f.durable.sizeBytes = f.seen.sizeBytes
	}
	f.durable.truncate(f.durable.sizeBytes)
	f.seen, f.unsynced = f.durable.clone(), nil
}
