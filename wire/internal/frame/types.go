package frame

import "strconv"

// A Type is the first field of a frame. The numbers never change.
type Type uint8

// Frames about the connection.
const (
	TypeHello     Type = 1
	TypeWelcome   Type = 2
	TypeHeartbeat Type = 3
	TypeClose     Type = 4
	TypeChunk     Type = 5
)

// Frames from the client.
const (
	TypeOpenSession   Type = 16
	TypeCloseSession  Type = 17
	TypeOpenProducer  Type = 18
	TypeWant          Type = 19
	TypeSend          Type = 20
	TypeOpenConsumer  Type = 21
	TypeCredit        Type = 22
	TypeSettle        Type = 23
	TypeCloseLink     Type = 24
	TypePiece         Type = 25
	TypeAbort         Type = 26
	TypeMore          Type = 27
	TypeIdentify      Type = 28
	TypeBegin         Type = 29
	TypeCommit        Type = 30
	TypeRollback      Type = 31
	TypeXA            Type = 32
	TypeUnsubscribe   Type = 33
	TypeOpenTemporary Type = 34
)

// Frames from the broker.
const (
	TypeSessionClosed Type = 64
	TypeLinkOpened    Type = 65
	TypeLinkClosed    Type = 66
	TypeConfirmed     Type = 67
	TypeRefused       Type = 68
	TypeRecall        Type = 69
	TypeDeliver       Type = 70
	TypeSettled       Type = 71
	TypeBrowseEnded   Type = 72
	TypeHeld          Type = 73
	TypeAnswer        Type = 74
	TypeAppetite      Type = 75
)

var typeNames = [...]string{
	TypeHello:         "hello",
	TypeWelcome:       "welcome",
	TypeHeartbeat:     "heartbeat",
	TypeClose:         "close",
	TypeChunk:         "chunk",
	TypeOpenSession:   "open-session",
	TypeCloseSession:  "close-session",
	TypeOpenProducer:  "open-producer",
	TypeWant:          "want",
	TypeSend:          "send",
	TypeOpenConsumer:  "open-consumer",
	TypeCredit:        "credit",
	TypeSettle:        "settle",
	TypeCloseLink:     "close-link",
	TypePiece:         "piece",
	TypeAbort:         "abort",
	TypeMore:          "more",
	TypeIdentify:      "identify",
	TypeBegin:         "begin",
	TypeCommit:        "commit",
	TypeRollback:      "rollback",
	TypeXA:            "xa",
	TypeUnsubscribe:   "unsubscribe",
	TypeOpenTemporary: "open-temporary",
	TypeSessionClosed: "session-closed",
	TypeLinkOpened:    "link-opened",
	TypeLinkClosed:    "link-closed",
	TypeConfirmed:     "confirmed",
	TypeRefused:       "refused",
	TypeRecall:        "recall",
	TypeDeliver:       "deliver",
	TypeSettled:       "settled",
	TypeBrowseEnded:   "browse-ended",
	TypeHeld:          "held",
	TypeAnswer:        "answer",
	TypeAppetite:      "appetite",
}

func (t Type) String() string {
	if int(t) < len(typeNames) && typeNames[t] != "" {
		return typeNames[t]
	}
	return "type " + strconv.Itoa(int(t))
}
