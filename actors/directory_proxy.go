package actors

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// A proxy is an address that stands for a temporary destination on another member, and sends to the outbox for that.

const (
	// proxyPatience is how long one outlasts its producers, so that it knows what they send again when they come back.
	proxyPatience = 10 * time.Second
	// maxPeers bounds the members that names alone can make this one keep outboxes for.
	maxPeers = 1024

	memberIDBytes = 16
	sealBytes     = 16
)

func kindLetter(topic bool) string {
	if topic {
		return "t"
	}
	return "q"
}

// newTemporaryName is $temp.RANDOM and a seal, or on a member $temp.MEMBER and the kind's letter before those.
// A session that has no instance cannot come back, so its seal is random too.
func (d *directory) newTemporaryName(ctx *supervision.Context, session *supervision.Ref, topic bool) string {
	prefix := TemporaryPrefix
	if d.cluster != nil {
		prefix += d.memberID + kindLetter(topic)
	}
	stem, random := fmt.Sprintf("%s%016x", prefix, ctx.Random()), ctx.Random()
	if instance := d.instanceOf(session); instance != noInstance {
		return sealed(stem, instance)
	}
	return fmt.Sprintf("%s%016x", stem, random)
}

// sealed ties a name to a client's instance, which the name does not give away.
func sealed(stem, instance string) string {
	key := KeyOf([]byte(instance + "/" + stem))
	return fmt.Sprintf("%s%x", stem, key[:sealBytes/2])
}

// mayReclaim is for a client that gives the name. All who reply know that, and another member may still have
// the destination, so only the seal tells its owner. A name that no member has given or has is anybody's.
func (d *directory) mayReclaim(session *supervision.Ref, temporary string) bool {
	if d.cluster == nil {
		return true
	}
	instance, stem := d.instanceOf(session), temporary[:max(0, len(temporary)-sealBytes)]
	if instance != noInstance && sealed(stem, instance) == temporary {
		return true
	}
	member, _ := birthplaceOf(temporary)
	return member == "" && !slices.ContainsFunc(d.cluster.peers, func(p *peer) bool { return p.facts[guestFact+temporary] != "" })
}

// birthplaceOf returns "" for a name that no member has given.
func birthplaceOf(temporary string) (member string, topic bool) {
	rest := strings.TrimPrefix(temporary, TemporaryPrefix)
	if len(rest) != memberIDBytes+1+32 || strings.Trim(rest[:memberIDBytes], "0123456789abcdef") != "" {
		return "", false
	}
	return rest[:memberIDBytes], rest[memberIDBytes] == 't'
}

// noteTemporary tells of one whose client has brought it from another broker.
func (d *directory) noteTemporary(n *name, exists bool) {
	if member, _ := birthplaceOf(n.name); d.cluster == nil || member == d.memberID {
		return
	}
	if exists {
		d.cluster.tell(guestFact+n.name, kindLetter(n.topic))
	} else {
		d.cluster.tell(guestFact+n.name, "")
	}
}

// outboxFor returns nil if no other member can have the destination. It need not have heard of the one that has.
func (d *directory) outboxFor(ctx *supervision.Context, temporary string) (_ *queueInfo, topic bool) {
	c := d.cluster
	member, topic := birthplaceOf(temporary)
	for _, p := range c.peers {
		if kind := p.facts[guestFact+temporary]; kind != "" {
			if member, topic = p.id, kind == kindLetter(true); p.reachable {
				break
			}
		}
	}
	if _, known := c.findPeer(member); member == "" || member == d.memberID || !known && len(c.peers) >= maxPeers {
		return nil, false
	}
	p := d.peerOf(ctx, member)
	if !p.reachable && p.timer == nil {
		p.awaitReturn(ctx)
	}
	if p.replies == nil {
		d.createQueue(ctx, &queueInfo{name: repliesOutbox + p.id, address: Everything})
	}
	return p.replies, topic
}

// openProxy is for a producer.
func (d *directory) openProxy(ctx *supervision.Context, to destination) {
	if d.cluster == nil || !isTemporary(to.name) || to.queue != "" || d.names[to.name] != nil || len(d.names)+len(d.queues) >= MaxDestinations {
		return
	}
	if q, topic := d.outboxFor(ctx, to.name); q != nil {
		n := d.addAddress(ctx, to.name, topic)
		n.deleteAfter = proxyPatience
		n.leadTo(q)
	}
}

// leadTo takes nil for a proxy that becomes the destination itself.
func (n *name) leadTo(outbox *queueInfo) {
	before := n.outbox
	if n.outbox = outbox; outbox == before {
		return
	}
	if before != nil && n.topic { // Any other lets go of it when it gets a queue.
		n.ref.Post(unbind{before})
	}
	if outbox != nil {
		n.ref.Post(bind{queue: outbox})
	}
}

// redirect follows a temporary destination that has moved with its client.
func (d *directory) redirect(ctx *supervision.Context, temporary string) {
	n := d.names[temporary]
	if n == nil || n.outbox == nil {
		return
	}
	if q, topic := d.outboxFor(ctx, temporary); q != nil && topic == n.topic {
		n.leadTo(q)
	} else {
		d.deleteName(n, nil)
	}
}
