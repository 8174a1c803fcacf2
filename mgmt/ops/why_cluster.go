package ops

import (
	"fmt"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
	"github.com/troupemq/troupe/supervision"
)

// mostMembers is how many a diagnosis names for each cause.
const mostMembers = 3

// A clusterCase is what a member knows of one queue. It is empty outside a cluster.
type clusterCase struct {
	isClustered bool
	elsewhere   []clusterinfo.Demand
	status      clusterinfo.Status
	// showsErrors is for a caller who may see the cluster.
	showsErrors bool
}

func (c *call) clusterCases(queues []actors.Queue, facts []actors.Facts) ([]clusterCase, error) {
	cases := make([]clusterCase, len(queues))
	if c.Cluster == nil {
		return cases, nil
	}
	outlook, err := Await[clusterinfo.Outlook](c.ctx, c.Manager, func(replyTo supervision.Recipient) { c.Cluster.Examine(queues, replyTo) })
	for i, elsewhere := range outlook.Elsewhere {
		cases[i] = clusterCase{facts[i].Cluster != nil, elsewhere, outlook.Status, c.mayManage(actors.Everything) == nil}
	}
	return cases, err
}

func (c clusterCase) isDraining() bool {
	return c.status.Self.State == clusterinfo.Draining || c.status.Self.State == clusterinfo.Drained
}

func isUnreachable(d clusterinfo.Demand) bool { return d.Member.State == clusterinfo.Unreachable }

// takers are the other members that could take messages now.
func (c clusterCase) takers() []clusterinfo.Demand {
	if !c.isClustered {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.elsewhere), isUnreachable)
}

func (c clusterCase) lastError(text string) string {
	if text == "" || !c.showsErrors {
		return ""
	}
	return " The last error was: " + text + "."
}

func whyDraining(c *queueCase) []admin.Reason {
	k := c.cluster
	if !k.isDraining() || c.Messages == 0 {
		return nil
	}
	r := admin.Reason{
		Cause: admin.CauseDraining, Messages: c.Messages, Member: k.status.Self.Name, Since: k.status.Self.Since.UTC(),
		Text:   "This member is draining, so it serves no clients, and hands the queue's messages to another member.",
		Advice: "`troupe cluster show` says what is left, and `troupe cluster resume` has it serve again.",
	}
	if i := slices.IndexFunc(k.status.Blockers, func(b clusterinfo.Blocker) bool { return b.Queue == c.queue.Name && b.Queue != "" }); !k.isClustered {
		r.Text = "This member is draining, so it serves no clients. The queue is not clustered, so its messages stay here."
	} else if i >= 0 && k.status.Blockers[i].Detail != "" {
		r.Text += " For now, " + k.status.Blockers[i].Detail + "."
	}
	return []admin.Reason{r}
}

// heir is the member for which an outbox holds messages.
func (c *queueCase) heir() (_ clusterinfo.Member, isOutbox bool) {
	members := c.cluster.status.Members
	if c.Cluster == nil || c.queue.Clustered {
		return clusterinfo.Member{}, false
	}
	if i := slices.IndexFunc(members, func(m clusterinfo.Member) bool { return m.ID == c.Cluster.Heir }); i >= 0 {
		return members[i], true
	}
	return clusterinfo.Member{}, false
}

func whyNotForwarded(c *queueCase) []admin.Reason {
	m, isOutbox := c.heir()
	if !isOutbox || c.Waiting == 0 || c.Moving || c.Paused {
		return nil
	}
	r := admin.Reason{Messages: c.Waiting, Member: m.Name}
	r.Text = fmt.Sprintf("It has %s for plain subscribers or temporary destinations on the member %q, which ", words.Counted(c.Waiting, "message"), m.Name)
	switch link := c.linkTo(m.ID); {
	case m.State == clusterinfo.Unreachable:
		r.Cause, r.Since, r.Text = admin.CauseMemberUnreachable, m.Since.UTC(), r.Text+"is out of reach."+c.cluster.lastError(m.LastError)
		r.Advice = fmt.Sprintf("They wait for it for ten minutes. If it is gone for good, `troupe cluster forget %s` drops them now.", shellWord(m.Name))
	case link.State == clusterinfo.LinkRetrying:
		return nil
	default:
		r.Cause, r.Text = admin.CauseLinkBlocked, r.Text+"is not taking them."
		r.Advice = "Run `troupe why` for the topic on that member: a subscriber there may be at its limit."
	}
	return []admin.Reason{r}
}

func whyNotClustered(c *queueCase) []admin.Reason {
	k := c.cluster
	if k.isClustered || len(k.elsewhere) == 0 || c.Waiting == 0 || c.Moving {
		return nil
	}
	name := k.elsewhere[0].Member.Name
	return []admin.Reason{{
		Cause: admin.CauseNotClustered, Messages: c.Waiting, Member: name,
		Text:   fmt.Sprintf("The member %q has consumers of a queue of this name, but here it is not clustered, so its messages stay here.", name),
		Advice: "Consume on this member, or take `clustered: false` out of its settings. Give all members the same.",
	}}
}

func whyLinkDown(c *queueCase) (all []admin.Reason) {
	for _, l := range c.cluster.status.Links {
		if l.Queue == c.queue.Name && l.State == clusterinfo.LinkRetrying && c.Messages > 0 && !c.cluster.isOutOfReach(l.PeerID) {
			all = append(all, admin.Reason{
				Cause: admin.CauseLinkDown, Messages: c.Waiting, Member: l.Peer, Since: l.Since.UTC(),
				Text:   fmt.Sprintf("The link that moves its messages to the member %q is failing.", l.Peer) + c.cluster.lastError(l.LastError),
				Advice: "It keeps trying, and loses nothing. See `troupe cluster links`, and that member's log.",
			})
		}
	}
	return firstMembers(all)
}

func (c clusterCase) isOutOfReach(id string) bool {
	return slices.ContainsFunc(c.status.Members, func(m clusterinfo.Member) bool { return m.ID == id && m.State == clusterinfo.Unreachable })
}

// whyUnreachable holds its peace while the consumers that are in reach take everything.
func whyUnreachable(c *queueCase) (all []admin.Reason) {
	k := c.cluster
	if !k.isClustered || c.Waiting == 0 || c.Moving || k.isDraining() {
		return nil
	}
	for _, d := range k.elsewhere {
		if m := d.Member; isUnreachable(d) {
			all = append(all, admin.Reason{
				Cause: admin.CauseMemberUnreachable, Messages: c.Waiting, Member: m.Name, Since: m.Since.UTC(),
				Text: fmt.Sprintf("The member %q had consumers of it, and has been out of reach since %s.", m.Name, c.moment(m.Since.UnixMilli())) + k.lastError(m.LastError),
				Advice: "The messages wait safely. Bring that member or the network back, or connect the consumers to a member that is in reach. " +
					"`troupe cluster list` shows them all.",
			})
		}
	}
	return firstMembers(all)
}

// whyNotTaken is for the members that are in reach, and have consumers that take nothing.
func whyNotTaken(c *queueCase) (all []admin.Reason) {
	if c.Waiting == 0 || c.Moving || c.Paused {
		return nil
	}
	waiting := words.Agreeing(c.Waiting, "message", "waits", "wait")
	for _, d := range c.cluster.takers() {
		name, link := d.Member.Name, c.linkTo(d.Member.ID)
		r := admin.Reason{Messages: c.Waiting, Member: name, Advice: fmt.Sprintf("Run `troupe why %s` on that member.", shellWord(c.queue.Name))}
		switch {
		case d.Sole:
			r.Cause = admin.CauseExclusiveConsumer
			r.Text = fmt.Sprintf("The exclusive consumer is on the member %q, and no other consumer gets any. It is not taking the %s.", name, words.Counted(c.Waiting, "waiting message"))
		case !d.Awaited || link.State == clusterinfo.LinkRetrying:
			continue
		case link.State == clusterinfo.LinkConnecting:
			r.Cause, r.Text, r.Advice = admin.CauseLinkDown, fmt.Sprintf("The link to the member %q, which has consumers, is still connecting.", name), "Ask again in a moment."
		case d.HasGroups && c.Cluster.Withheld:
			r.Cause = admin.CauseGroupElsewhere
			r.Text = fmt.Sprintf("Some groups belong to the member %q, which takes no more, and consumers here may not have their messages. In all, %s.", name, waiting)
		case link.State == clusterinfo.LinkBlocked && link.LastError != "":
			r.Cause, r.Since = admin.CauseLinkBlocked, link.Since.UTC()
			r.Text = fmt.Sprintf("The member %q has consumers, but holds the link back: its quota, memory or disk may be full.", name) + c.cluster.lastError(link.LastError)
		case link.State == clusterinfo.LinkWaiting:
			r.Cause, r.Text = admin.CauseLinkBlocked, fmt.Sprintf("The member %q has consumers, but the link to it is waiting for its turn.", name)
			r.Advice = "When a member has as many links as it may, its queues take turns. `troupe cluster links` shows them."
		default:
			r.Cause = admin.CauseNoRoomElsewhere
			r.Text = fmt.Sprintf("The member %q has consumers, but asks for no more: they have no room, or its queue is paused or full. So %s here.", name, waiting)
		}
		all = append(all, r)
	}
	return firstMembers(all)
}

func (c *queueCase) linkTo(id string) clusterinfo.Link {
	for _, l := range c.cluster.status.Links {
		if l.Queue == c.queue.Name && l.PeerID == id {
			return l
		}
	}
	return clusterinfo.Link{}
}

// whyUnmatchedElsewhere is for a queue with no consumer here. With some, the queue knows what is unmatched.
func whyUnmatchedElsewhere(c *queueCase) []admin.Reason {
	takers := c.cluster.takers()
	mayTake := func(d clusterinfo.Demand) bool { return d.Awaited || d.Sole || len(d.Filters) == 0 }
	if c.Consumers > 0 || c.Waiting == 0 || c.Paused || c.cluster.isDraining() || len(takers) == 0 || slices.ContainsFunc(takers, mayTake) {
		return nil
	}
	var filters []string
	for _, d := range takers {
		filters = append(filters, d.Filters...)
	}
	slices.Sort(filters)
	filters = slices.Compact(filters)
	few := actors.Few[string]{Worst: filters[:min(len(filters), mostMembers)], Count: len(filters)}
	return []admin.Reason{{
		Cause: admin.CauseNoMatch, Messages: c.Waiting, Member: takers[0].Member.Name,
		Text:   fmt.Sprintf("No consumer's filter matches %s: those on other members ask for %s.", words.Counted(c.Waiting, "waiting message"), series(few, quotedFilter)),
		Advice: fmt.Sprintf("Correct the filter or the sender, or start a consumer that takes the rest. `troupe message list %s` shows what is waiting.", shellWord(c.queue.Name)),
	}}
}

// inDoubtReason is for a link's batch that is prepared.
func (c *queueCase) inDoubtReason(r admin.Reason, source, sink string) admin.Reason {
	other, way := sink, "to"
	if sink == c.cluster.status.Self.ID {
		other, way = source, "from"
	}
	r.Cause, r.Member = admin.CauseInDoubt, other
	r.Advice = "It is settled once the two are in reach of each other: see `troupe cluster list`. Only if that member's data is gone for good, decide it with `troupe tx`."
	if i := slices.IndexFunc(c.cluster.status.Members, func(m clusterinfo.Member) bool { return m.ID == other }); i >= 0 {
		r.Member = c.cluster.status.Members[i].Name
	}
	r.Text = fmt.Sprintf("A move of %s %s the member %q has been in doubt since %s, as the transaction %s.",
		words.Counted(r.Messages, "message"), way, r.Member, c.moment(r.Since.UnixMilli()), r.Xid)
	return r
}

func firstMembers(all []admin.Reason) []admin.Reason {
	if rest := len(all) - mostMembers; rest > 0 {
		all = all[:mostMembers]
		last := &all[mostMembers-1]
		last.Others, last.Text = rest, last.Text+fmt.Sprintf(" Much the same goes for %s.", words.Counted(rest, "more member"))
	}
	return all
}

// withoutLocalViews leaves out what is true only of this member's own consumers.
func (c *queueCase) withoutLocalViews(all []admin.Reason) []admin.Reason {
	k := c.cluster
	isAwaited := slices.ContainsFunc(k.takers(), func(d clusterinfo.Demand) bool { return d.Awaited || d.Sole })
	_, isOutbox := c.heir()
	return slices.DeleteFunc(all, func(r admin.Reason) bool {
		return r.Cause == admin.CauseNoConsumer && (isOutbox || len(k.elsewhere) > 0 || k.isDraining()) || r.Cause == admin.CauseNoMatch && r.Member == "" && isAwaited
	})
}

// describeConsumers is for a summary.
func (c *queueCase) describeConsumers() string {
	here := "no consumer"
	if c.Consumers > 0 {
		here = words.Counted(c.Consumers, "consumer")
	}
	switch elsewhere := len(c.cluster.takers()); {
	case elsewhere > 0 && c.Consumers > 0:
		return fmt.Sprintf("%s here, and more on %s", here, words.Counted(elsewhere, "other member"))
	case elsewhere > 0:
		return "consumers on " + words.Counted(elsewhere, "other member")
	case len(c.cluster.elsewhere) > 0:
		return here + " here"
	}
	return here
}

// unheardOf adds to "no consumer" that a member which has not been in reach since this one started may have some.
func (c clusterCase) unheardOf() string {
	away := len(slices.DeleteFunc(slices.Clone(c.status.Members), func(m clusterinfo.Member) bool { return m.State != clusterinfo.Unreachable }))
	switch {
	case !c.isClustered:
		return ""
	case away > 0:
		return fmt.Sprintf(" No member that is in reach has one either, but %s out of reach.", words.Agreeing(away, "member", "is", "are"))
	case c.status.Self.State == clusterinfo.Joining:
		return " This member has yet to reach any other."
	}
	return " No other member has one either."
}
