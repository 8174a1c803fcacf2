package actors

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// A checkpoint is one append: some records, here called images, and a root that
// refers to them. The table names the root, as "images records [root] first".
// First is eight bytes, the ID of the first image. A short root is in the entry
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

// addRoot completes a checkpoint whose images are in request, and returns the records that this adds.
func addRoot(request *journal.Append, key string, root []byte) (records, sizeBytes int) {
	images := len(request.Records)
	if len(root) > inlineRootBytes {
		for chunk := range slices.Chunk(root, rootRecordBytes) {
			request.Records = append(request.Records, journal.Record{{rootRecord}, chunk})
		}
		records, sizeBytes, root = len(request.Records)-images, len(root), nil
	}
	request.Mark = journal.Entry{Key: key, Value: append(appendNumbers(nil, uint64(images), uint64(records)), root...)}
	return records, sizeBytes
}

// readRoot takes an entry's value, and returns the root, the ID of the first image, and where the root lies.
func readRoot(value []byte, read func(journal.ID) ([]byte, error)) (root []byte, first journal.ID, _ journal.Extent, err error) {
	const idBytes = 8
	if len(value) < idBytes {
		return nil, 0, journal.Extent{}, errCutShort
	}
	first = journal.ID(binary.LittleEndian.Uint64(value[len(value)-idBytes:]))
	r := reader{rest: value[:len(value)-idBytes]}
	images, records := r.number(), r.number()
	root = slices.Clone(r.rest)
	for i := range records {
		data, err := read(first + journal.ID(images+i))
		if err == nil && (len(data) == 0 || data[0] != rootRecord) {
			err = errAbsent
		}
		if err != nil {
			return nil, 0, journal.Extent{}, err
		}
		root = append(root, data[1:]...)
	}
	return root, first, rootExtent(first+journal.ID(images), int(records), len(root)), r.err
}

func ignoreAbsence(err error) error {
	if errors.Is(err, errAbsent) {
		return nil
	}
	return err
}
