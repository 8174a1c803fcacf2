package ops

import (
	"cmp"
	"io"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// A Body reads that of a stored message, and holds one piece of it at a time. It does
// not keep the message in its queue, so a read may fail once that has let go of it.
type Body struct {
	SizeBytes int64

	call    *call
	message *actors.Message
	unread  []byte
	// pieces counts those that it has asked for, and longBytes is what the others have.
	pieces    int
	longBytes int64
}

// BodyOperation opens a [Body]. Its answer is a stream, so it is served beside the [Table].
var BodyOperation = define("message.body", "GET /queues/{name}/messages/{id}/body", onQueue, openBody, "Download a message's whole body")

func openBody(c *call, in bare.BodyID) (*Body, error) {
	stored, err := c.findMessage(in.ID)
	if err != nil {
		return nil, err
	}
	return c.bodyOf(stored.Message), nil
}

func (c *call) findMessage(text string) (actors.Stored, error) {
	id, err := parseMessageID(text)
	if err != nil {
		return actors.Stored{}, err
	}
	listed, err := c.list(actors.Listing{Selection: actors.Selection{ID: id}, Limit: 1})
	if len(listed.Messages) == 0 {
		return actors.Stored{}, cmp.Or(err, notFound("message", text))
	}
	return listed.Messages[0], nil
}

func (c *call) bodyOf(m *actors.Message) *Body {
	start := c.ContentOf(m).Body
	return &Body{SizeBytes: int64(len(start)) + m.LongBytes, call: c, message: m, unread: start, longBytes: m.LongBytes}
}

// Read implements [io.Reader].
func (b *Body) Read(to []byte) (int, error) {
	if len(b.unread) == 0 {
		if b.longBytes <= 0 {
			return 0, io.EOF
		}
		c := b.call
		piece, err := Await[actors.BodyPiece](c.ctx, c.Manager, func(replyTo supervision.Recipient) { c.Core.ReadPiece(b.message, b.pieces, replyTo) })
		if len(piece.Data) == 0 {
			return 0, cmp.Or(err, asError(piece.Err), io.ErrUnexpectedEOF)
		}
		b.unread, b.pieces, b.longBytes = piece.Data, b.pieces+1, b.longBytes-int64(len(piece.Data))
	}
	n := copy(to, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
