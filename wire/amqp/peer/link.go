package peer

import (
	"fmt"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

type linkState uint8

const (
	attaching linkState = iota
	refused             // the broker's detach, with the reason, follows
	attached
	detaching
	detached
)

// A Link sends or receives messages.
type Link struct {
	// Owner is for the caller, to find its own state from an [Event].
	Owner any

	conn     *Conn
	name     string
	handle   uint32
	receives bool
	state    linkState
	answered bool // the broker's attach has come

	count, credit  uint32 // the specification's delivery-count and link-credit
	drain, flowDue bool
	// maxMessageBytes is the broker's limit for a sender. 0 is none.
	maxMessageBytes uint64

	filtered bool

	sent     uint64
	arriving arrival
}

// NewSender attaches a link whose messages each get an outcome.
func (c *Conn) NewSender(to codec.Target) (*Link, error) {
	return c.attach(codec.Attach{SendMode: codec.SendUnsettled, Source: &codec.Source{}, Target: &to, InitialDeliveryCount: codec.Some(0)})
}

// NewCoordinator attaches a sender for the messages that declare and discharge transactions.
func (c *Conn) NewCoordinator() (*Link, error) {
	coordinator := &codec.Coordinator{Capabilities: []string{"amqp:local-transactions"}}
	source := &codec.Source{Outcomes: []string{"amqp:accepted:list", "amqp:rejected:list"}}
	return c.attach(codec.Attach{SendMode: codec.SendUnsettled, Source: source, Coordinator: coordinator, InitialDeliveryCount: codec.Some(0)})
}

// NewReceiver attaches a link that has no credit yet. It holds nothing of a message: each frame is Delivered as it comes.
func (c *Conn) NewReceiver(from codec.Source) (*Link, error) {
	return c.attach(codec.Attach{Receiver: true, SendMode: codec.SendUnsettled, Source: &from, Target: &codec.Target{}})
}

// Filtered reports whether the broker has said that it applies a filter to an attached receiver. It ignores one that it does not know.
func (l *Link) Filtered() bool { return l.filtered }

// Credit is how many more messages may begin.
func (l *Link) Credit() uint32 { return l.credit }

func (c *Conn) attach(frame codec.Attach) (*Link, error) {
	if c.phase != opened {
		return nil, ErrNotReady
	}
	handle := slices.Index(c.links, nil)
	if handle < 0 {
		handle, c.links = len(c.links), append(c.links, nil)
	}
	if uint32(handle) > c.handleMax {
		return nil, fault.New(fault.LimitExceeded, "the broker allows a session %d links", handle)
	}
	c.linksMade++
	frame.Name, frame.Handle = fmt.Sprintf("%s-%d", c.config.ContainerID, c.linksMade), uint32(handle)
	if err := c.write(&frame); err != nil {
		return nil, err
	}
	c.links[handle] = &Link{conn: c, name: frame.Name, handle: frame.Handle, receives: frame.Receiver}
	return c.links[handle], nil
}

func (c *Conn) linkOf(brokerHandle uint32) (*Link, *fault.Error) {
	if l := c.byHandle[brokerHandle]; l != nil {
		return l, nil
	}
	return nil, violation("a frame for the handle %d, which is no link's", brokerHandle)
}

func (c *Conn) onAttach(v codec.Value) *fault.Error {
	var frame codec.Attach
	if err := codec.Decode(v, &frame); err != nil {
		return err
	}
	i := slices.IndexFunc(c.links, func(l *Link) bool { return l != nil && l.name == frame.Name })
	if i < 0 || c.links[i].answered || c.links[i].receives == frame.Receiver || c.byHandle[frame.Handle] != nil {
		return violation("an attach of %.80q that answers none, or has a handle that is in use", frame.Name)
	}
	l := c.links[i]
	l.answered, c.byHandle[frame.Handle] = true, l
	switch {
	case l.state != attaching:
		return nil
	case l.receives && frame.Source == nil, !l.receives && frame.Target == nil && frame.Coordinator == nil:
		l.state = refused
		return nil
	case l.receives:
		l.filtered = frame.Source.Filters.Len() > 0
		if l.count = frame.InitialDeliveryCount.Value; l.credit > 0 {
			l.planFlow()
		}
	default:
		l.maxMessageBytes = frame.MaxMessageBytes
	}
	l.state, c.events = attached, append(c.events, Event{Kind: Attached, Link: l})
	return nil
}

// Detach closes the link, after what has been settled so far. A message that is only partly sent is given up.
func (l *Link) Detach() {
	if c := l.conn; c.phase == opened && l.state < detaching {
		if l.state, l.arriving = detaching, (arrival{}); c.rest.link == l {
			c.rest = remainder{}
		}
		c.mustWrite(&codec.Detach{Handle: l.handle, Closed: true})
	}
}

func (c *Conn) onDetach(v codec.Value) *fault.Error {
	var frame codec.Detach
	if err := codec.Decode(v, &frame); err != nil {
		return err
	}
	l, err := c.linkOf(frame.Handle)
	if err != nil {
		return err
	}
	var cause error
	if l.state != detaching || frame.Error != nil {
		cause = ended("link", frame.Error)
	}
	l.Detach()
	l.state, c.links[l.handle] = detached, nil
	delete(c.byHandle, frame.Handle)
	c.unsettled = slices.DeleteFunc(c.unsettled, func(r sentRun) bool { return r.link == l })
	c.events = append(c.events, Event{Kind: Detached, Link: l, Err: cause})
	return nil
}
