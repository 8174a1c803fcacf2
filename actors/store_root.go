package actors

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// A root lists the durable side of a store, in the notation of record.go:
//
//	root     lastID places filed sources... pages...
//	source   address messages size
//	page     image imageSize first span lastID messages size cost lowRecord recordSpan wake lanes hints source
//
// A page's first place and lastID are distances from those of the page before.
// Its source is an index into the list from 1, or 0 for several. Its image is
// twice the record's ID; or, for one that the same checkpoint wrote, twice its
// index among those plus one.
//
// The table names the root, as "images records [root] first". First is eight
// bytes, the ID of the checkpoint's first image. A short root is in the entry
// itself. A long one is cut into records that follow the images.
const (
	inlineRootBytes = 256
	rootRecordBytes = 256 << 10
)

func rootExtent(first journal.ID, records, sizeBytes int) journal.Extent {
	if records == 0 {
		return journal.Extent{}
	}
	return journal.Extent{First: first, Last: first + journal.ID(records-1), SizeBytes: int64(sizeBytes)}
}

// addRoot completes a checkpoint whose images are in request.
func (s *store) addRoot(request *journal.Append, token *save) {
	root := s.encodeRoot(token)
	if len(root) > inlineRootBytes {
		for chunk := range slices.Chunk(root, rootRecordBytes) {
			request.Records = append(request.Records, journal.Record{{rootRecord}, chunk})
			token.rootRecords++
		}
		token.rootBytes, root = len(root), nil
	}
	value := append(appendNumbers(nil, uint64(len(token.pages)), uint64(token.rootRecords)), root...)
	request.Mark = journal.Entry{Key: keyOf(rootKey, s.info.id), Value: value}
}

func (s *store) encodeRoot(token *save) []byte {
	var listed []byte
	numbers := map[*source]uint64{}
	for _, address := range slices.Sorted(maps.Keys(s.sources)) {
		if from := s.sources[address]; from.durable.messages > 0 {
			numbers[from] = uint64(len(numbers) + 1)
			listed = appendNumbers(appendString(listed, address), uint64(from.durable.messages), uint64(from.durable.sizeBytes))
		}
	}
	b := append(appendNumbers(make([]byte, 0, 32*len(s.pages)+64), s.lastID, s.places, s.filed, uint64(len(numbers))), listed...)
	var last page
	written := 0
	for _, p := range s.pages {
		image, imageBytes := 2*uint64(p.image), p.imageBytes
		if written < len(token.pages) && token.pages[written] == p {
			image, imageBytes = 2*uint64(written)+1, token.imageBytes[written]
			written++
		}
		if p.durable.messages == 0 {
			continue
		}
		b = appendNumbers(b, image, uint64(imageBytes), p.first-last.first, p.last-p.first, p.lastID-last.lastID,
			uint64(p.durable.messages), uint64(p.durable.sizeBytes), uint64(p.durableCostBytes), uint64(p.lowRecord), uint64(p.highRecord-p.lowRecord),
			uint64(p.wakeMillis), uint64(p.lanes), uint64(p.hints), numbers[p.source])
		last.first, last.lastID = p.first, p.lastID
	}
	return b
}

// readRoot fills an empty store from its entry in the table. It returns the ID
// before which the root covers all of the queue's own records.
func (s *store) readRoot(value []byte, read func(journal.ID) ([]byte, error)) (covered journal.ID, err error) {
	const idBytes = 8
	if len(value) < idBytes {
		return 0, errCutShort
	}
	first := journal.ID(binary.LittleEndian.Uint64(value[len(value)-idBytes:]))
	r := reader{rest: value[:len(value)-idBytes]}
	images, records := r.number(), r.number()
	root := slices.Clone(r.rest)
	for i := range records {
		data, err := read(first + journal.ID(images+i))
		if err != nil {
			return 0, err
		}
		if len(data) == 0 || data[0] != rootRecord {
			return 0, errAbsent
		}
		root = append(root, data[1:]...)
	}
	s.root = rootExtent(first+journal.ID(images), int(records), len(root))
	return first, errors.Join(r.err, s.decodeRoot(root, first))
}

func (s *store) decodeRoot(root []byte, firstImage journal.ID) error {
	r := reader{rest: root}
	s.lastID, s.places, s.filed = r.number(), r.number(), r.number()
	sources := []*source{nil}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		from := s.sourceOf(string(r.bytes()))
		from.durable = amount{int64(r.number()), int64(r.number())}
		from.held, sources = from.durable, append(sources, from)
	}
	for last := new(page); len(r.rest) > 0; {
		image := r.number()
		p := &page{image: journal.ID(image / 2), imageBytes: int32(r.number()), first: last.first + r.number()}
		if image%2 == 1 {
			p.image += firstImage
		}
		p.last, p.lastID = p.first+r.number(), last.lastID+r.number()
		p.durable, p.durableCostBytes = amount{int64(r.number()), int64(r.number())}, int64(r.number())
		p.held, p.costBytes, p.lowRecord = p.durable, p.durableCostBytes, journal.ID(r.number())
		p.highRecord, p.wakeMillis, p.lanes, p.hints = p.lowRecord+journal.ID(r.number()), int64(r.number()), uint16(r.number()), hints(r.number())
		number := r.number()
		if number >= uint64(len(sources)) || p.first <= last.last || p.last < p.first || p.last > s.places {
			return errors.New("its list of pages makes no sense")
		}
		p.source = sources[number]
		s.messages += p.held.messages
		s.indexBytes += p.costBytes
		s.pages, last = append(s.pages, p), p
	}
	return r.err
}
