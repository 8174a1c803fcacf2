package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// An upload is the pieces of a producer's next message. Each goes to the journal
// as it comes, and the address has them kept until a message record lists them.
type upload struct {
	parts     []journal.ID
	inFlight  int
	longBytes int64
	// err is why the message will be refused. Its further pieces are dropped.
	err *fault.Error
}

// A part is the token of a piece's append.
type part struct {
	from     *address
	producer *producer
	upload   *upload
	append   uint64
	// storedBytes is the piece's memory.
	storedBytes int64
}

// These stand among a producer's waiting messages for an [Abort] and a [stage].
var abort, stageMark = &Message{Piece: true}, &Message{Piece: true}

// cut turns a body that is too long to hold whole, or that follows pieces, into pieces.
func (a *address) cut(p *producer, m *Message, tx txNumber) {
	pieceBytes := int(a.sizes.pieceBytes)
	if pieceBytes == 0 || len(m.Body) <= pieceBytes && (m.Piece || !p.continued) {
		p.waiting.Push(waiting{m, m.CostBytes(), tx})
		p.continued = m.Piece
		return
	}
	for piece := range slices.Chunk(m.Body, pieceBytes) {
		p.waiting.Push(waiting{&Message{Body: piece, Piece: true}, int64(len(piece)), 0})
	}
	// A copy of the head, which may share its memory with the body.
	rest := &Message{Head: slices.Clone(m.Head), Format: m.Format, Durable: m.Durable, Urgency: m.Urgency, Rules: m.Rules, Duplicate: m.Duplicate, Piece: m.Piece}
	if p.transfer != 0 {
		rest.KeepPast(m)
	}
	p.waiting.Push(waiting{rest, rest.CostBytes(), tx})
	p.continued = m.Piece
}

func (a *address) admitPiece(p *producer, m *Message) {
	if m == stageMark {
		a.stage(p, p.waiting.Pop().tx)
		return
	}
	if m == abort {
		a.dropUpload(p)
		a.passPiece(p, 0)
		return
	}
	if p.upload == nil {
		p.upload = &upload{}
	}
	u := p.upload
	u.longBytes += int64(len(m.Body))
	switch {
	case a.volatile:
		a.close(p, fault.New(fault.Protocol, "a broker with a memory journal takes no message in pieces"))
	case a.info.takesRequests:
		u.err = fault.New(fault.TooLarge, "a management request has at most %d bytes; use HTTP for a longer one", a.sizes.pieceBytes)
	case len(u.parts)+u.inFlight == maxParts:
		u.err = fault.New(fault.TooLarge, "a message can have at most %d pieces; split it or raise --memory-limit", maxParts)
	}
	if len(m.Body) == 0 || a.volatile || u.err != nil || u.longBytes > a.policy.limit.sizeBytes {
		a.passPiece(p, 0)
		return
	}
	a.send()
	a.appended++
	u.inFlight++
	token := &part{from: a, producer: p, upload: u, append: a.appended, storedBytes: p.waiting.At(0).costBytes}
	a.sentParts = append(a.sentParts, token)
	a.out.post(a.journal, &journal.Append{
		Records: []journal.Record{{{partRecord}, m.Body}}, Keepers: []journal.Holder{a.history.holder},
		Growth: true, Notify: []supervision.Recipient{a.info.ref}, Token: token,
	})
	a.passPiece(p, token.append)
}

// passPiece gives a piece's credit back to p once the append after is synced.
func (a *address) passPiece(p *producer, after uint64) {
	costBytes := p.waiting.Pop().costBytes
	a.spent.CreditBytes += costBytes
	p.unconfirmed.Push(run{through: p.admitted, costBytes: costBytes, append: after})
	a.touch(p)
}

func (a *address) onPartSynced(token *part, id journal.ID) {
	a.owedBytes += token.storedBytes
	if token.from != a {
		return
	}
	a.synced = token.append
	a.touch(token.producer)
	u := token.upload
	if u.inFlight--; token.producer.upload == u {
		u.parts = append(u.parts, id)
	} else {
		a.noteFreed([]journal.ID{id})
	}
}

// completeUpload makes m the message of p's pieces. It reports false while some are on their way.
func (a *address) completeUpload(p *producer, m *Message) bool {
	u := p.upload
	if u.inFlight > 0 {
		return false
	}
	m.LongBytes, m.parts = u.longBytes, newPartList(u.parts)
	return true
}

func (a *address) dropUpload(p *producer) {
	if p.upload != nil {
		a.noteFreed(p.upload.parts)
		p.upload = nil
	}
}

func (a *address) noteFreed(parts []journal.ID) {
	if len(parts) > 0 {
		freed := journal.Extent{First: parts[0], Last: parts[len(parts)-1], SizeBytes: int64(len(parts)) * a.sizes.pieceBytes}
		a.out.post(a.journal, &journal.Append{Freed: []journal.Extent{freed}, Lazy: true})
	}
}

// onSurvey answers at once, and not through the outbox: the journal asks only once.
func (a *address) onSurvey(question journal.Survey) {
	v := survey{Survey: question}
	from := question.Last + 1
	need := func(id journal.ID) {
		v.need(id, a.sizes.pieceBytes)
		from = min(from, id)
	}
	for _, p := range a.inOrder.All() {
		if u := (*p).upload; u != nil {
			for _, id := range u.parts {
				need(id)
			}
		}
	}
	for _, c := range a.history.chunks {
		v.need(c.record, c.extent().SizeBytes)
		from = min(from, c.record)
	}
	if root := a.history.root; root.First != 0 {
		v.needed, from = append(v.needed, root), min(from, root.First)
	}
	for _, b := range a.referring {
		for id := range b.messages[0].parts.all() {
			need(id)
		}
	}
	a.journal.Post(&journal.Append{Answer: &journal.Answer{Holder: a.history.holder, Number: v.Number, Needed: v.needed, From: from}, Lazy: true})
}
