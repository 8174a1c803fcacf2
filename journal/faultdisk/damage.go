package faultdisk

import "fmt"

// What this file does to a drive happens behind any process's back, and is durable.

func (d *Drive) mustFind(name string) *file {
	f := d.names[name]
	if f == nil {
		panic(fmt.Sprintf("faultdisk: no file %q", name))
	}
	return f
}

// Content returns a copy of what a process would read from a file, which must exist.
func (d *Drive) Content(name string) []byte {
	f := d.mustFind(name)
	data := make([]byte, f.seen.sizeBytes)
	f.seen.read(0, data)
	return data
}

// FlipBit inverts bit 0 to 7 of one byte of a file.
func (d *Drive) FlipBit(name string, offset int64, bit int) {
	d.alter(name, offset, 1, func(part []byte, _ int) { part[0] ^= 1 << bit })
}

// Overwrite replaces bytes of a file.
func (d *Drive) Overwrite(name string, offset int64, data []byte) {
	d.alter(name, offset, len(data), func(part []byte, done int) { copy(part, data[done:]) })
}

func (d *Drive) alter(name string, offset int64, length int, change func(part []byte, done int)) {
	f := d.mustFind(name)
	if offset < 0 || offset+int64(length) > f.seen.sizeBytes {
		panic(fmt.Sprintf("faultdisk: %d bytes at %d are not within %s, which has %d", length, offset, name, f.seen.sizeBytes))
	}
	for done := 0; done < length; {
		index, at := (int(offset)+done)/blockBytes, (int(offset)+done)%blockBytes
		count := min(blockBytes-at, length-done)
		altered := func(b block) block {
			data := b.whole()
			change(data[at:at+count], done)
			return newBlock(data[:])
		}
		f.seen.set(index, altered(f.seen.get(index)))
		f.durable.set(index, altered(f.durable.get(index)))
		for i, p := range f.unsynced {
			if p.index == index {
				f.unsynced[i].block = altered(p.block)
			}
		}
		done += count
	}
}

// FlipRandomBit inverts one bit in a sector that holds data, if there is any, and says where.
func (d *Drive) FlipRandomBit() (name string, offset int64, ok bool) {
	type place struct {
		name           string
		offset, length int64
	}
	var places []place
	for _, name := range d.sortedNames() {
		seen := &d.names[name].seen
		for index, b := range seen.blocks {
			start := int64(index) * blockBytes
			if length := min(int64(len(b)), seen.sizeBytes-start); length > 0 {
				places = append(places, place{name, start, length})
			}
		}
	}
	if len(places) == 0 {
		return "", 0, false
	}
	p := places[d.random.IntN(len(places))]
	offset = p.offset + d.random.Int64N(p.length)
	d.FlipBit(p.name, offset, d.random.IntN(8))
	return p.name, offset, true
}

// Truncate cuts a file short.
func (d *Drive) Truncate(name string, sizeBytes int64) {
	f := d.mustFind(name)
	f.sync()
	f.seen.truncate(sizeBytes)
	f.durable = f.seen.clone()
}

// Delete removes a file.
func (d *Drive) Delete(name string) {
	d.changeName(nameChange{"", d.mustFind(name)})
	d.syncNames(synced)
}
