package journal

import "bytes"

// A replay reads the log back for one holder.
type replay struct {
	Replay
	value []byte // of Key, as of the barrier

	begun          bool
	floor, barrier ID
	at, end        position // end is where the log was durable at the barrier
	pin            pin      // on at's segment

	asked     int // ReplayNext messages not yet answered
	reading   bool
	cancelled bool
}

func (a *journalActor) acceptReplay(m *Replay) {
	if a.closing {
		return
	}
	if old := a.replays[m.Holder]; old != nil {
		old.cancelled = true
		if !old.reading {
			a.endReplay(old)
		}
	}
	r := &replay{Replay: *m}
	a.replays[m.Holder] = r
	a.commit.requests.Push(request{replay: r, first: a.commit.acceptedID})
}

func (a *journalActor) beginReplay(r *replay, barrier ID) {
	if r.cancelled {
		return
	}
	r.begun, r.barrier, r.at, r.end = true, barrier, a.durable, a.durable
	if h := a.holds[r.Holder]; h != nil {
		r.floor, r.at = h.floor, h.pin.segment.start
		r.pin.moveTo(h.pin.segment)
	}
	r.To.Post(ReplayBegun{Token: r.Token, Barrier: barrier, Value: bytes.Clone(r.value)})
	a.serve(r)
}

func (a *journalActor) replayNext(holder Holder) {
	if r := a.replays[holder]; r != nil {
		r.asked++
		a.serve(r)
	}
}

func (a *journalActor) endReplay(r *replay) {
	r.pin.moveTo(nil)
	a.reclaim.stirred = true
	if a.replays[r.Holder] == r {
		delete(a.replays, r.Holder)
	}
}

func (r *replay) done() bool { return r.at.sequence >= r.end.sequence || r.at.id >= r.barrier }

func (a *journalActor) serve(r *replay) {
	if !r.begun || r.reading || r.asked == 0 || a.closing {
		return
	}
	if r.done() {
		a.answer(r, nil)
		return
	}
	if r.at.offset == r.pin.segment.usedBytes {
		r.at = r.at.rolled()
		r.pin.moveTo(a.segments[r.at.segment-a.segments[0].start.segment])
	}
	endOffset := r.pin.segment.usedBytes
	if r.at.segment == r.end.segment {
		endOffset = r.end.offset
	}
	data := alignedBuffer(min(endOffset-r.at.offset, largestBatchBytes))
	r.reading = true
	a.reading++
	a.start(Op{Kind: OpRead, File: r.pin.segment.name, Offset: r.at.offset, Data: data}, func(err error) {
		r.reading = false
		a.reading--
		a.must(err)
		if r.cancelled {
			a.endReplay(r)
			return
		}
		a.answer(r, a.decodeStretch(r, data))
	})
}

// decodeStretch takes the whole batches in data, of which there is at least one.
func (a *journalActor) decodeStretch(r *replay, data []byte) (records []Stored) {
	for first := true; len(data) > 0 && !r.done(); first = false {
		h, ok := decodeHeader(data, r.at.segment, r.at.offset)
		ok = ok && h.salt == a.seal.manifest.salt && h.sequence == r.at.sequence
		whole := h.sizeBytes() <= int64(len(data))
		if ok && !whole && !first {
			break
		}
		if !ok || !whole || !h.intact(data[headerBytes:][:h.itemBytes]) {
			a.ctx.Fail(&DamageError{File: a.disk.Path(r.pin.segment.name), Offset: r.at.offset, Reason: "a batch fails its checksum"})
		}
		for it := range items(data[headerBytes:][:h.itemBytes]) {
			if it.kind() == kindRecord && it.id() >= r.floor && it.id() < r.barrier {
				records = append(records, Stored{it.id(), it.payload()})
			}
		}
		r.at, data = h.end(), data[h.sizeBytes():]
	}
	return records
}

func (a *journalActor) answer(r *replay, records []Stored) {
	r.asked--
	r.To.Post(Replayed{Token: r.Token, Records: records, Done: r.done()})
	if r.done() {
		a.endReplay(r)
	} else {
		a.serve(r)
	}
}
