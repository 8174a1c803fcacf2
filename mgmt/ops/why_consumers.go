package ops

import (
	"fmt"
	"strconv"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

func whyNoConsumer(c *queueCase) []admin.Reason {
	if c.Consumers > 0 || c.Waiting == 0 || c.queue.Shadow.IsSet() {
		return nil
	}
	r := admin.Reason{
		Cause: admin.CauseNoConsumer, Messages: c.Waiting, Text: words.Agreeing(c.Waiting, "message", "waits", "wait") + ", and no consumer is attached." + c.cluster.unheardOf(),
		Advice: "Start the program that reads this queue. If it is running, check the name that it uses, and its log for a refused login or right.",
	}
	if c.Browsers > 0 {
		r.Text += fmt.Sprintf(" It has %s, and browsing takes nothing.", words.Counted(c.Browsers, "browser"))
	}
	if c.takesDeadLetters {
		r.Advice = fmt.Sprintf("Dead or expired messages gather here until somebody acts. `troupe dead-letter list %[1]s` shows where they came from and why, "+
			"and `troupe dead-letter retry %[1]s` returns them.", shellWord(c.queue.Name))
	}
	if c.queue.Topic && c.queue.Name != "" {
		r.Advice += fmt.Sprintf(" If the subscriber has gone for good, `troupe queue delete %s` ends the subscription, with its messages.", shellWord(c.queue.Name))
	}
	return []admin.Reason{r}
}

func whyStalled(c *queueCase) (all []admin.Reason) {
	for kind, few := range c.Stalls {
		for _, one := range few.Worst {
			all = append(all, c.stallReason(actors.Stall(kind), one))
		}
		if rest := few.Count - len(few.Worst); rest > 0 {
			last := &all[len(all)-1]
			last.Others, last.Text = rest, last.Text+fmt.Sprintf(" The same goes for %s.", words.Counted(rest, "more consumer"))
		}
	}
	return all
}

func (c *queueCase) stallReason(kind actors.Stall, one actors.Stalled) admin.Reason {
	const (
		look      = "See whether that program is stuck, slow, or forgets to acknowledge."
		givesBack = "gives its messages to other consumers"
	)
	who, waiting := fmt.Sprintf("consumer %d of %s", one.Link, describeLogin(one.Login)), words.Agreeing(c.Waiting, "message", "waits", "wait")
	subject, holds := "C"+who[1:], "has granted no credit"
	r, effect := admin.Reason{Messages: int64(one.Held), Advice: look}, givesBack
	if one.Held > 0 {
		holds = fmt.Sprintf("holds %s and has settled none since %s", words.Counted(one.Held, "unacknowledged message"), c.moment(one.SinceMillis))
		r.Since = timeOf(one.SinceMillis)
	}
	switch kind {
	case actors.KeepsQueue:
		r.Cause, r.Messages, effect = admin.CauseExclusiveConsumer, c.Waiting, "lets the others take over"
		r.Text = fmt.Sprintf("The exclusive %s %s. It takes no more, so %s while %s idle.", who, holds, waiting, words.Agreeing(c.Consumers-1, "other consumer", "is", "are"))
	case actors.KeepsGroup:
		groups := "the group "
		if one.Groups.Count > 1 {
			groups = "the groups "
		}
		r.Cause, r.Messages, effect = admin.CauseGroupOwner, one.Behind, "gives its groups to other consumers"
		r.Text = fmt.Sprintf("The owner of %s%s is %s, which %s. At least %s for it, and may go to nobody else.",
			groups, series(one.Groups, strconv.Quote), who, holds, words.Agreeing(one.Behind, "message", "waits", "wait"))
	case actors.HoldsSuspect:
		r.Cause, effect = admin.CauseSuspect, "counts one more failure against the message"
		r.Text = fmt.Sprintf("A message is suspected of crashing consumers, since several were lost while they held it, so it is delivered alone. %s %s, and gets nothing else meanwhile.", subject, holds)
		r.Advice = "See whether that program hangs on the message. If it keeps losing consumers, it is dead-lettered as poison at max_deliveries."
	case actors.BarsSuspect:
		if one.Held == 0 {
			holds = "has accepted messages in a transaction that is not decided"
		}
		r.Cause, r.Messages = admin.CauseSuspect, c.Waiting
		r.Text = fmt.Sprintf("The next message is suspected of crashing consumers, so it goes only to one that holds nothing, and %s %s.", who, holds)
		r.Advice = "Have that program settle what it holds, or start another consumer."
	case actors.NotReading:
		r.Cause = admin.CauseNotReading
		r.Text = fmt.Sprintf("The client of %s is not reading from its connection, so the broker cannot write its deliveries. It %s.", who, holds)
		r.Advice = "See whether that process is frozen, or the network to it is down."
	case actors.WindowFull:
		r.Cause, r.Messages = admin.CauseWindowFull, c.Waiting
		r.Text = fmt.Sprintf("%s %s. Its window is full, so %s.", subject, holds, waiting)
		r.Advice += " If it is only slow, add consumers."
	case actors.NoCredit:
		r.Cause, r.Messages, effect = admin.CauseNoCredit, c.Waiting, ""
		r.Text = fmt.Sprintf("%s holds nothing, but its client has granted no credit, so %s.", subject, waiting)
		r.Advice = "Have that program ask for messages: start its JMS connection, call receive, or issue link credit."
	case actors.RateLimited:
		r.Cause, r.Messages, r.Since, effect = admin.CauseRateLimit, c.Waiting, timeOf(0), ""
		r.Text = fmt.Sprintf("%s is held to a rate of %g a second, and %s.", subject, one.Rate, waiting)
		r.Advice = "Raise the rate that the program asks for, or consumer_max_rate in its profile, or add consumers."
	default:
		r.Cause, r.Text = admin.CauseHeld, fmt.Sprintf("%s %s.", subject, holds)
	}
	return blame(r, one.Login, effect)
}

func whyUnmatched(c *queueCase) []admin.Reason {
	if c.Searching.Count > 0 {
		return []admin.Reason{{
			Cause:  admin.CauseFilterSearch,
			Text:   fmt.Sprintf("The queue is still searching its %s for a match of %s.", words.Counted(c.Waiting, "waiting message"), series(c.Searching, quotedFilter)),
			Advice: "Ask again in a moment. A backlog that the filters pass over makes each new filter slow to start.",
		}}
	}
	if c.Unmatched == 0 {
		return nil
	}
	r := admin.Reason{
		Cause: admin.CauseNoMatch, Messages: c.Unmatched, Text: fmt.Sprintf("No consumer will take %s.", words.Counted(c.Unmatched, "waiting message")),
		Advice: "Correct the filter or the sender, or start a consumer that takes the rest.",
	}
	switch filters := series(c.Filters, quotedFilter); {
	case c.Filters.Count == 0:
		r.Advice = "Start another consumer."
	case c.Exclusive:
		r.Text = fmt.Sprintf("The exclusive consumer's filter %s does not match %s, and no other consumer gets any.", filters, words.Counted(c.Unmatched, "waiting message"))
		r.Advice = "Correct the filter or the sender."
	default:
		r.Text = fmt.Sprintf("No consumer's filter matches %s: the consumers ask for %s.", words.Counted(c.Unmatched, "waiting message"), filters)
	}
	if c.Strayed {
		r.Text += " A message of a group counts as a match only for the group's owner."
	}
	if c.Shunning {
		r.Text += " A consumer has given messages back as undeliverable to it, and is not offered those again."
	}
	if c.queue.Name != "" {
		r.Advice += fmt.Sprintf(" `troupe message list %s` shows what is waiting.", shellWord(c.queue.Name))
	}
	return []admin.Reason{r}
}
