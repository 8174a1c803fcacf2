package journal

import (
	"bytes"
	"math/bits"
)

// An excerpt is a stretch of a file, and the blocks that hold it.
type excerpt struct {
	stretch
	disk   Disk
	file   *segment
	salt   uint64
	blocks []byte
}

// aim returns the read that fills the excerpt. It reuses the buffer if it can.
func (e *excerpt) aim(file *segment, s stretch) Op {
	e.file, e.stretch = file, s
	sizeBytes := ceilToBlock(s.end) - floorToBlock(s.offset)
	if sizeBytes > int64(cap(e.blocks)) {
		roundedUp := min(int64(1)<<bits.Len64(uint64(sizeBytes-1)), spanBytes+2*BlockBytes)
		e.blocks = alignedBuffer(max(sizeBytes, roundedUp))
	}
	e.blocks = e.blocks[:sizeBytes]
	return Op{Kind: OpRead, File: file.name, Offset: floorToBlock(s.offset), Data: e.blocks}
}

func (e *excerpt) damage(offset int64, reason string) error {
	return &DamageError{e.disk.Path(e.file.name), offset, e.end - offset, reason}
}

func (e *excerpt) check(offset int64, it item) error {
	if !it.intact(placeMask(e.salt, e.file.start.segment, offset)) {
		return &DamageError{e.disk.Path(e.file.name), offset, it.sizeBytes(), "a record fails its checksum"}
	}
	return nil
}

// walk visits items, which it does not check, for as long as visit says.
func (e *excerpt) walk(visit func(offset int64, it item) bool) error {
	base := floorToBlock(e.offset)
	for at, itemsEnd := e.offset, e.itemsEnd; at < e.end; {
		if at == itemsEnd {
			if at = ceilToBlock(at); at >= e.end {
				break
			}
			h, ok := decodeHeader(e.blocks[at-base:], e.file.start.segment, at)
			if !ok || h.salt != e.salt {
				return e.damage(at, "a batch header is bad or missing")
			}
			at += headerBytes
			itemsEnd = at + h.itemBytes
			continue
		}
		it := item(e.blocks[at-base : min(itemsEnd, e.end)-base])
		if !it.plausible() || it.sizeBytes() > int64(len(it)) {
			return e.damage(at, "a record fails its checksum")
		}
		if !visit(at, it) {
			break
		}
		at += it.sizeBytes()
	}
	return nil
}

// verify checks every item, and visits the records.
func (e *excerpt) verify(visit func(it item)) (err error) {
	if walkErr := e.walk(func(offset int64, it item) bool {
		if err = e.check(offset, it); err == nil && it.kind() == kindRecord {
			visit(it)
		}
		return err == nil
	}); walkErr != nil {
		return walkErr
	}
	return err
}

// pick copies out the records of ids, which are in order. It leaves nil for one
// that is absent, which it believes only if the whole excerpt is intact.
func (e *excerpt) pick(ids []ID, records [][]byte) error {
	next, found := 0, 0
	_ = e.walk(func(offset int64, it item) bool { // Whatever it trips over, verify names.
		if it.kind() != kindRecord {
			return true
		}
		for ; next < len(ids) && ids[next] <= it.id(); next++ {
			if ids[next] == it.id() && e.check(offset, it) == nil {
				records[next] = bytes.Clone(it.payload())
				found++
			}
		}
		return next < len(ids)
	})
	if found == len(ids) {
		return nil
	}
	return e.verify(func(item) {})
}
