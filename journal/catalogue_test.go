package journal

import (
	"bytes"
	"testing"
)

// sampleFile has records 5, 7, ... 43, in four batches.
func sampleFile() (*segment, []byte) {
	file := newSegment(position{compactNumber(1, 1), 0, 1, 1, 5}, 0)
	var content []byte
	b := builder{limitBytes: BlockBytes}
	for i := range 20 {
		if b.add(kindRecord, ID(5+2*i), &Record{bytes.Repeat([]byte{byte(i)}, 300)}); i%5 == 4 {
			h := header{position: file.end}
			blocks := b.finish(&h)
			file.add(&h, blocks[headerBytes:][:h.itemBytes], 700)
			content = append(content, blocks...)
		}
	}
	return file, content
}

// FuzzCatalogueAndExcerpt reads an altered file by an altered entry. It may
// find nothing, or damage, but never a wrong record.
func FuzzCatalogueAndExcerpt(f *testing.F) {
	sound, content := sampleFile()
	entry := sound.catalogueEntry()
	f.Add(entry.Value, uint16(0), []byte{})
	f.Add(entry.Value, uint16(116), []byte{0xff, 0xff})
	f.Add(entry.Value[:len(entry.Value)-1], uint16(BlockBytes), []byte{1})
	f.Fuzz(func(t *testing.T, value []byte, at uint16, patch []byte) {
		file, ok := decodeCatalogueEntry(Entry{entry.Key, value})
		if !ok || file.usedBytes() > int64(len(content)) { // Open would call it cut short.
			return
		}
		altered := bytes.Clone(content)
		copy(altered[int(at)%len(altered):], patch)
		file.needed = []Extent{{First: file.start.id, Last: file.end.id - 1}}
		file.weigh()
		for id := file.start.id; id < min(file.end.id, 50); id++ {
			c, e := file.cursor(file.end), excerpt{disk: NewMemoryDisk()}
			c.seek(id)
			op := e.aim(file, c.stretch)
			copy(op.Data, altered[op.Offset:])
			var got [1][]byte
			err := e.pick([]ID{id}, got[:])
			var want []byte
			if id%2 == 1 && id < sound.end.id {
				want = bytes.Repeat([]byte{byte((id - 5) / 2)}, 300)
			}
			honest := bytes.Equal(value, entry.Value)
			if err == nil && (got[0] != nil || honest) && !bytes.Equal(got[0], want) || err != nil && honest && len(patch) == 0 {
				t.Fatalf("record %d: %.10q, %v", id, got[0], err)
			}
		}
	})
}

func FuzzFileNames(f *testing.F) {
	f.Add(segmentName(7))
	f.Add(segmentName(compactNumber(3, 9)))
	f.Add("journal-1-2.arc")
	f.Fuzz(func(t *testing.T, name string) {
		if number, ok := parseSegmentName(name); ok && (number&compactBit != 0) != (name[len(name)-4:] == ".arc") {
			t.Fatalf("%q is number %x", name, number)
		}
	})
}
