package ops

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

func whyPaused(c *queueCase) []admin.Reason {
	if !c.Paused {
		return nil
	}
	return []admin.Reason{{
		Cause: admin.CausePaused, Messages: c.Waiting, Text: "An operator has paused the queue, so it takes messages and delivers none.",
		Advice: fmt.Sprintf("`troupe queue resume %s` lets it go on. The broker's audit log says who paused it.", shellWord(c.queue.Name)),
	}}
}

var changeNames = map[actors.Action]string{
	actors.Remove: "removal", actors.SendToDeadLetters: "dead-lettering", actors.Expire: "expiry",
	actors.Reprioritize: "change of priority", actors.Move: "move", actors.Retry: "retry",
}

const awaitChange = "Wait for it to end. It happens to all of its messages or to none."

func whyChanging(c *queueCase) []admin.Reason {
	r := admin.Reason{Cause: admin.CauseBulkChange, Messages: c.Messages, Advice: awaitChange}
	switch {
	case c.Changing != 0:
		r.Text = fmt.Sprintf("An operator's %s is under way, and has taken %s so far. The queue delivers nothing meanwhile.", changeNames[c.Changing], words.Counted(c.Taken, "message"))
	case c.Purging:
		r.Text = "An operator's purge is under way. The queue delivers nothing meanwhile."
	default:
		return nil
	}
	return []admin.Reason{r}
}

func whyUndecided(c *queueCase) (all []admin.Reason) {
	for _, w := range c.Work.Worst {
		if tx, undecided := c.undecided[w.Number]; undecided {
			all = append(all, c.transactionReason(w, tx))
		}
	}
	if rest := c.Work.Count - len(c.Work.Worst); rest > 0 && len(all) > 0 {
		last := &all[len(all)-1]
		last.Others, last.Text = rest, last.Text+fmt.Sprintf(" %s work here too.", words.Agreeing(rest, "more transaction", "has", "have"))
	}
	return all
}

func (c *queueCase) transactionReason(w actors.Work, tx actors.Undecided) admin.Reason {
	r := admin.Reason{Cause: admin.CauseOpenTransaction, Messages: w.Sent + w.Consumed, Since: timeOf(w.SinceMillis)}
	if tx.Xid != (actors.Xid{}) {
		r.Xid = FormatXid(tx.Xid)
	}
	switch {
	case tx.PreparedMillis != 0:
		r.Cause, r.Since = admin.CausePreparedTransaction, timeOf(tx.PreparedMillis)
		if source, sink, ofLink := bridgeinfo.LinkEnds(tx.Xid); ofLink {
			return c.inDoubtReason(r, source, sink)
		}
		r.Text = fmt.Sprintf("The XA transaction %s was prepared at %s and is not decided. It has %s.", r.Xid, c.moment(tx.PreparedMillis), describeWork(w))
		r.Advice = fmt.Sprintf("Bring its transaction manager back, which will decide it. Only if that cannot be, run `troupe tx commit %[1]s` or `troupe tx rollback %[1]s`, "+
			"as its other branches were decided.", r.Xid)
		if tx.Xid.Format == bridgeinfo.XidFormat {
			r.Advice = "It is a batch of a bridge, which decides it once both brokers are in reach of each other: see `troupe bridge list` on the one that has the bridge. " +
				"Only if that is gone for good, decide it with `troupe tx`."
		}
		return blame(r, tx.Login, "") // It has outlived any connection.
	case tx.Login == nil:
		r.Cause, r.Advice = admin.CauseBulkChange, awaitChange
		r.Text = "An operator's change of another queue is under way. It has " + describeWork(w) + "."
		return r
	}
	name := "A transaction"
	if r.Xid != "" {
		name = "The XA transaction " + r.Xid
	}
	r.Text = fmt.Sprintf("%s of %s is open, with work here since %s. It has %s.", name, describeLogin(tx.Login), c.moment(w.SinceMillis), describeWork(w))
	r.Advice = "Have that program commit or roll back; otherwise it rolls back at its time-out."
	return blame(r, tx.Login, "rolls it back now")
}

func describeWork(w actors.Work) string {
	var parts []string
	least := map[bool]string{true: "at least "}[w.Partial]
	if w.Sent > 0 {
		parts = append(parts, "sent "+least+words.Counted(w.Sent, "message")+" that no consumer sees before a commit")
	}
	if w.Consumed > 0 {
		parts = append(parts, "consumed "+least+words.Counted(w.Consumed, "message")+" that the queue keeps until a commit")
	}
	if len(parts) == 0 {
		return "sent or consumed messages of this queue"
	}
	return english.OxfordWordSeries(parts, "and")
}

func whyWithheld(c *queueCase) []admin.Reason {
	r := admin.Reason{Cause: admin.CauseWithheld, Messages: c.Leaving}
	switch subject := words.Counted(c.Leaving, "dead or expired message"); {
	case c.Leaving == 0:
		return nil
	case len(c.BadExits) > 0:
		r.Text = fmt.Sprintf("The queue withholds %s, since %s cannot be had as another plain queue to move them to.",
			subject, english.WordSeries(mapped(c.BadExits, strconv.Quote), "and"))
		r.Advice = "Set dead_letter_address or expiry_address to a plain queue, and restart the broker, which tries them again. They stay stored until then."
	case c.AwaitsRoom:
		r.Text = fmt.Sprintf("The queue withholds %s, since a move writes before it frees and the disk is short of room.", subject)
		r.Advice = "Free some disk space, and they move by themselves."
	default:
		return nil
	}
	return []admin.Reason{r}
}

func whyNotDue(c *queueCase) (all []admin.Reason) {
	add := func(cause string, t actors.Timed, state, next, advice string) {
		if t.Messages == 0 {
			return
		}
		text := words.Agreeing(t.Messages, "message", "is", "are") + " " + state
		if t.NextMillis != 0 {
			text += "; " + next + " " + c.moment(t.NextMillis)
		}
		all = append(all, admin.Reason{Cause: cause, Messages: t.Messages, Due: timeOf(t.NextMillis), Text: text + ".", Advice: advice})
	}
	const (
		next      = "the next is due at"
		forDelays = "Nothing needs doing, unless the sender's delay is a mistake."
	)
	add(admin.CauseRedeliveryDelay, c.Retrying, "waiting to be redelivered after a failed delivery", next,
		"The consumer's log should say why it fails. redelivery_delay sets the wait, and max_deliveries how often it is tried.")
	if c.Unsorted.Messages == 0 {
		add(admin.CauseScheduled, c.Delayed, "scheduled for later", next, forDelays)
		return all
	}
	either := actors.Timed{Messages: c.Delayed.Messages + c.Unsorted.Messages, NextMillis: c.Unsorted.NextMillis}
	if c.Delayed.Messages > 0 {
		either.NextMillis = min(either.NextMillis, c.Delayed.NextMillis)
	}
	add(admin.CauseScheduled, either, "scheduled for later, or waiting to be redelivered", "none is due before", forDelays)
	return all
}
