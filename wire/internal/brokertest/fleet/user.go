package fleet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/supervision"
)

// A User is a session of the test's own. It accepts all that comes on link 1, and fails the test at a refusal.
type User struct {
	Session supervision.Recipient
	// Opened has the name that each link was given as it opened.
	Opened   map[actors.LinkID]string
	Closed   bool
	Received []actors.Delivery
	Bodies   [][]byte
	// Whole is how many of those have all of their body.
	Whole int

	fleet     *Fleet
	confirmed uint64
	answers   []actors.Answer
}

// LogIn opens a session.
func (n *Node) LogIn(login *actors.Login) *User {
	u := &User{fleet: n.fleet, Opened: map[actors.LinkID]string{}}
	u.Session = n.Broker.Actors.OpenSession(login, 1, u)
	return u
}

// NewUser opens a session that has every right, and posts the commands.
func (n *Node) NewUser(commands ...actors.Command) *User {
	u := n.LogIn(&actors.Login{Trusted: true})
	u.Session.Post(actors.Commands(commands))
	return u
}

// Post takes the session's events.
func (u *User) Post(event any) {
	switch e := event.(type) {
	case actors.LinkOpened:
		u.Opened[e.Link] = e.Name
	case actors.Confirmed:
		u.confirmed = e.Through
	case actors.Answer:
		u.answers = append(u.answers, e)
	case actors.SessionClosed:
		u.Closed = true
	case actors.Refused:
		u.fleet.Errorf("refused: %v", e.Err)
	case actors.LinkClosed:
		if e.Err != nil {
			u.fleet.Errorf("a link closed: %v", e.Err)
		}
	case actors.Deliveries:
		for _, d := range e.Items {
			u.Received, u.Bodies = append(u.Received, d), append(u.Bodies, bytes.Clone(d.Message.Body))
		}
		if u.Whole == len(u.Received)-len(e.Items) {
			u.readOn()
		}
	case actors.Piece:
		u.Bodies[u.Whole] = append(u.Bodies[u.Whole], e.Data...)
		u.readOn()
	}
}

func (u *User) readOn() {
	for u.Whole < len(u.Received) && int64(len(u.Bodies[u.Whole])) >= u.Received[u.Whole].Message.LongBytes {
		u.Whole++
	}
	commands := actors.Commands{actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40, PassedTag: uint64(u.Whole)}}
	if u.Whole > 0 {
		commands = append(commands, actors.Settle{Link: 1, First: 1, Last: uint64(u.Whole)})
	}
	if u.Whole < len(u.Received) {
		commands = append(commands, actors.Fetch{Link: 1})
	}
	u.Session.Post(commands)
}

// Request waits for the answer to a command.
func (u *User) Request(command actors.Command) actors.Answer {
	u.answers = nil
	u.Session.Post(actors.Commands{command})
	u.fleet.Until("a client has an answer", func() bool { return len(u.answers) > 0 })
	return u.answers[0]
}

// Expect waits for these bodies, and a while for any more. It then closes the session.
func (u *User) Expect(want ...string) {
	f := u.fleet
	f.Helper()
	f.Until(fmt.Sprintf("%d messages have come", len(want)), func() bool { return u.Whole >= len(want) })
	f.Pass(2 * time.Second)
	for i, body := range u.Bodies {
		if i >= len(want) || string(body) != want[i] {
			f.Fatalf("message %d is %.20q, of %d bytes; %d came and %d were sent", i, body, len(body), len(u.Bodies), len(want))
		}
	}
	u.Close()
}

// Close waits until the session has ended.
func (u *User) Close() {
	u.Session.Post(actors.Commands{actors.CloseSession{}})
	u.fleet.Until("a session has closed", func() bool { return u.Closed })
}

// Send waits until the messages are confirmed.
func (n *Node) Send(to string, messages ...*actors.Message) {
	n.fleet.Helper()
	count := uint64(len(slices.DeleteFunc(slices.Clone(messages), func(m *actors.Message) bool { return m.Piece })))
	u := n.NewUser(actors.OpenProducer{Link: 1, Destination: to, Overdraws: true}, actors.Publish{Link: 1, Messages: messages})
	n.fleet.Until("the sends are confirmed", func() bool { return u.confirmed == count })
	u.Close()
}

// Consume accepts all that comes from now on.
func (n *Node) Consume(from string) *User {
	return n.NewUser(actors.OpenConsumer{Link: 1, Source: from}, actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40})
}

// Ask returns the one answer that post leads to. No time passes unless that needs the disk or the network.
func (n *Node) Ask(post func(replyTo supervision.Recipient)) (answer any) {
	post(supervision.RecipientFunc(func(message any) { answer = message }))
	n.Scheduler.Drain()
	n.fleet.Until("there is an answer", func() bool { return answer != nil })
	return answer
}

// Transact is an operator's step on an XA branch.
func (n *Node) Transact(op actors.XAOp, xid actors.Xid) actors.Answer {
	return n.Ask(func(replyTo supervision.Recipient) { n.Broker.Actors.Transact(op, xid, replyTo) }).(actors.Answer)
}

// Branches lists those that are in doubt.
func (n *Node) Branches() []actors.Branch { return n.Transact(actors.XARecover, actors.Xid{}).Branches }

// Numbered returns bodies that begin with their number.
func Numbered(from, count, paddingBytes int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprintf("%d%s", from+i, strings.Repeat(".", paddingBytes)))
	}
	return bodies
}

// Durable returns a message for each body, behind the pieces of one that is long.
func Durable(bodies ...string) (messages []*actors.Message) {
	for _, body := range bodies {
		rest := []byte(body)
		for ; len(rest) > 8<<10; rest = rest[8<<10:] {
			messages = append(messages, &actors.Message{Body: rest[:8<<10], Piece: true})
		}
		messages = append(messages, &actors.Message{Body: rest, Format: actors.FormatNative, Durable: true})
	}
	return messages
}
