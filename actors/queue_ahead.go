package actors

// readAhead is the part of a queue that has messages read before consumers come to them.
type readAhead struct {
	// reader is the view that last had to wait for the disk. Its next read starts when it gets to refillAt.
	reader   *view
	refillAt rank
}

// readAheadFor takes the view that is waiting for a read, if any is.
func (q *queue) readAheadFor(waiting *view) {
	s := &q.store
	if waiting != nil {
		q.reader, q.refillAt = waiting, 0
	}
	v := q.reader
	if v == nil || !s.listening() || v.ranks.len() == 0 || v.ranks.first() < q.refillAt {
		return
	}
	wants := len(s.wants)
	shareBytes := q.sizes.readAheadBytes / int64(max(len(q.active), 1))
	half := q.wantNext(v, shareBytes)
	for _, other := range q.active {
		if other != v {
			q.wantNext(other, shareBytes)
		}
	}
	// Wants count only in a turn that has an allowance.
	if len(s.wants) == wants || s.hasAllowance() {
		q.refillAt = half
	}
}

// wantNext wants about roomBytes of v's first messages, and returns the rank that is halfway through them.
func (q *queue) wantNext(v *view, roomBytes int64) (half rank) {
	s := &q.store
	ranks := v.ranks.all()
	var last *page
	count := 0
	for ; count < len(ranks) && (count == 0 || roomBytes > 0); count++ {
		place := ranks[count].place()
		if p := s.pageOf(place); p != nil && p != last {
			last, roomBytes = p, roomBytes-p.costBytes
		}
		if e, _ := s.get(place); e != nil && e.state == ready {
			s.useBody(e)
			roomBytes -= e.bodyBytes()
		}
	}
	if count == 0 {
		return 0
	}
	return ranks[(count-1)/2] + 1
}
