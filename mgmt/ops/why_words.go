package ops

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

func (c *queueCase) summary(hasReasons bool) string {
	name, consumers := fmt.Sprintf("%q", c.queue.Key()), c.describeConsumers()
	switch {
	case c.queue.Shadow.IsSet() && c.Consumers == 0:
		return fmt.Sprintf("%s is a shadow queue, which needs no consumer: it holds %s, and keeps each for %s.", name, words.Counted(c.Messages, "message"), FormatShadow(c.queue.Shadow))
	case c.Messages == 0:
		text := fmt.Sprintf("%s is empty and has %s; %s arrived since the broker started", name, consumers, words.Agreeing(c.Added, "message", "has", "have"))
		if c.queue.Filter != "" {
			text += ", and it takes only those that match its own filter " + quotedFilter(c.queue.Filter)
		}
		return text + "."
	case c.Moving && hasReasons:
		return fmt.Sprintf("%s has just had a message settled, but some are held back: it holds %s and has %s.", name, words.Counted(c.Messages, "message"), consumers)
	case c.Moving:
		return fmt.Sprintf("%s is moving: it holds %s, of which %s waiting, and has %s.", name, words.Counted(c.Messages, "message"),
			humanize.Comma(c.Waiting)+english.PluralWord(int(c.Waiting), " is", " are"), consumers)
	case hasReasons:
		return fmt.Sprintf("%s is not moving: it holds %s and has %s.", name, words.Counted(c.Messages, "message"), consumers)
	}
	return fmt.Sprintf("%s holds %s and has %s, and nothing keeps them apart but the broker's own work, such as reading from the disk.",
		name, words.Counted(c.Messages, "message"), consumers)
}

func topicSummary(name string, subscriptions, hidden, heldUp int, messages int64) string {
	if subscriptions+hidden == 0 {
		return fmt.Sprintf("The topic %q has no subscription, so what is sent to it is dropped.", name)
	}
	text := fmt.Sprintf("The topic %q has %s with %s in all, and ", name, words.Counted(subscriptions, "subscription"), words.Counted(messages, "message"))
	if heldUp == 0 {
		text += "none is held up"
	} else {
		text += words.Agreeing(heldUp, "subscription", "is", "are") + " held up"
	}
	if hidden > 0 {
		text += fmt.Sprintf("; you may not manage its %s", words.Counted(hidden, "other subscription"))
	}
	return text + "."
}

func quotedFilter(text string) string {
	const longest = 200
	if short := fmt.Sprintf("%.*s", longest, text); short != text {
		text = short + "..."
	}
	return fmt.Sprintf("%q", text)
}

// series names the worst, and counts the rest.
func series(few actors.Few[string], quote func(string) string) string {
	items := mapped(few.Worst, quote)
	if rest := few.Count - len(items); rest > 0 {
		items = append(items, humanize.Comma(int64(rest))+" more")
	}
	return english.WordSeries(items, "and")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:/@%-]*$`)

// shellWord makes a name safe to paste into a shell.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// describeLogin is a connection as `troupe connection list` has it.
func describeLogin(who *actors.Login) string {
	if who != nil && who.Connection == 0 && strings.HasPrefix(who.Remote, "bridge ") {
		return "the " + who.Remote
	}
	if who == nil || who.Connection == 0 {
		return "the program that embeds the broker"
	}
	if who.User == "" {
		return fmt.Sprintf("connection %d (from %s)", who.Connection, who.Remote)
	}
	return fmt.Sprintf("connection %d (user %q, from %s)", who.Connection, who.User, who.Remote)
}

// blame adds who to r, and to its advice what closing the connection would do.
func blame(r admin.Reason, who *actors.Login, effect string) admin.Reason {
	if who != nil && who.Connection != 0 {
		r.Connection, r.User, r.Remote = idOf(who.Connection), who.User, who.Remote
		if effect != "" {
			r.Advice += fmt.Sprintf(" `troupe connection close %d` %s.", who.Connection, effect)
		}
	}
	return r
}

func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// moment is a time both as a log has it and as a person thinks of it.
func (c *queueCase) moment(millis int64) string {
	then := timeOf(millis)
	distance, side := then.Sub(c.now).Round(time.Second), "in %v"
	switch {
	case distance == 0:
		return then.Format(time.RFC3339) + " (just now)"
	case distance < 0:
		distance, side = -distance, "%v ago"
	}
	return then.Format(time.RFC3339) + " (" + fmt.Sprintf(side, distance) + ")"
}
