package ops

import (
	"cmp"
	"encoding/base64"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

const (
	defaultBodyBytes = 1 << 20
	maxBodyBytes     = 16 << 20
)

var protocols = map[actors.Format]string{actors.FormatNative: "native", actors.FormatAMQP: "amqp", actors.FormatSTOMP: "stomp"}

func (c *call) list(l actors.Listing) (actors.Listed, error) {
	listed, err := Await[actors.Listed](c.ctx, c.Manager, func(replyTo supervision.Recipient) { c.queue.List(l, replyTo) })
	return listed, cmp.Or(err, asError(listed.Err))
}

func (c *call) describeMessage(s actors.Stored) admin.Message {
	m, content := s.Message, c.ContentOf(s.Message)
	out := admin.Message{
		ID: strconv.FormatUint(s.ID, 10), Destination: m.Destination(), Durable: m.Durable, Timestamp: m.TimeMillis, Type: "bytes",
		Size: m.SizeBytes(), Priority: m.Priority(), Expiration: m.ExpiresMillis(), Scheduled: s.DueMillis, Delivering: s.Delivering,
		DeliveryCount: int(s.Failures), Protocol: protocols[m.Format], MessageID: content.ID, CorrelationID: content.CorrelationID,
		ReplyTo: content.ReplyTo, JMSType: content.Type, ContentType: content.ContentType, Properties: map[string]any{},
	}
	out.Expired = out.Expiration != 0 && out.Expiration <= c.Now().UnixMilli()
	if content.Text || m.Format == actors.FormatNative && m.LongBytes == 0 && utf8.Valid(content.Body) { // That format does not say.
		out.Type = "text"
	}
	for _, p := range content.Properties {
		out.Properties[p.Name] = jsonValue(p.Value)
	}
	if d := m.DeadLetter; d != nil {
		out.Origin, out.Reason, out.DeadLettered = d.Queue, d.Reason.String(), d.TimeMillis
		out.DeliveryCount += int(d.Failures)
		out.Expired = out.Expired || d.Reason == actors.ReasonExpired
	}
	return out
}

// jsonValue writes as text what JSON has no way to say.
func jsonValue(value any) any {
	switch v := value.(type) {
	case float32:
		if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
			return jsonValue(f)
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strconv.FormatFloat(v, 'g', -1, 64)
		}
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return value
}

func listMessages(c *call, in admin.MessageSearch) (out admin.Messages, err error) {
	w, err := windowOf(in.Page)
	if err != nil {
		return out, err
	}
	var l actors.Listing
	if l.After, err = strconv.ParseUint(cmp.Or(w.after, "0"), 10, 64); err != nil {
		return out, errCursor(in.Page)
	}
	if l.Selection, err = deadLetterSelection(in.Origin, in.Reason, in.Filter); err != nil {
		return out, err
	}
	// The queue gives a few megabytes at a time, of which only the heads are kept.
	const maxHeadBytes = 8 << 20
	out.Messages = []admin.Message{}
	for headBytes := 0; len(out.Messages) < w.limit && headBytes < maxHeadBytes; {
		l.Limit = w.limit - len(out.Messages)
		listed, err := c.list(l)
		for _, s := range listed.Messages {
			out.Messages, headBytes = append(out.Messages, c.describeMessage(s)), headBytes+len(s.Message.Head)
		}
		if l.After = listed.Next; err != nil || l.After == 0 {
			return out, err
		}
	}
	out.Next = cursorAfter(strconv.FormatUint(l.After, 10))
	return out, nil
}

func countMessages(c *call, in admin.MessageFilter) (admin.Count, error) {
	matching, err := compile(in.Filter)
	if err != nil {
		return admin.Count{}, err
	}
	listed, err := c.list(actors.Listing{Selection: actors.Selection{Filter: matching}})
	return admin.Count{Queue: in.Name, Count: listed.Count}, err
}

func parseMessageID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil || id == 0 {
		return 0, notFound("message", text)
	}
	return id, nil
}

func showMessage(c *call, in admin.MessageID) (out admin.WholeMessage, err error) {
	if in.BodyLimit < 0 || in.BodyLimit > maxBodyBytes {
		return out, invalid("bodyLimit is at most %dMiB; download a longer body", maxBodyBytes>>20)
	}
	stored, err := c.findMessage(in.ID)
	if err != nil {
		return out, err
	}
	return c.describeWhole(stored, int(cmp.Or(in.BodyLimit, defaultBodyBytes)))
}

func (c *call) describeWhole(s actors.Stored, limitBytes int) (out admin.WholeMessage, _ error) {
	out.Message = c.describeMessage(s)
	var start strings.Builder
	whole := c.bodyOf(s.Message)
	readBytes, err := io.Copy(&start, io.LimitReader(whole, int64(limitBytes)))
	body := start.String()
	out.Body, out.BodyEncoding, out.BodySize = body, "utf-8", whole.SizeBytes
	if out.BodyTruncated = readBytes < whole.SizeBytes; out.BodyTruncated {
		for i := 0; i < utf8.UTFMax-1 && out.Body != "" && !utf8.ValidString(out.Body); i++ { // It may end within a character.
			out.Body = out.Body[:len(out.Body)-1]
		}
	}
	if !utf8.ValidString(out.Body) || out.Body == "" && body != "" {
		out.Body, out.BodyEncoding = base64.StdEncoding.EncodeToString([]byte(body)), "base64"
	}
	return out, err
}

// selectionOf takes a blank filter for none, lest an unset variable in a script select everything.
func selectionOf(in admin.Selection) (s actors.Selection, err error) {
	switch hasID, hasFilter := in.ID != "", strings.TrimSpace(in.Filter) != ""; {
	case hasID && !hasFilter && !in.All:
		s.ID, err = parseMessageID(in.ID)
	case hasFilter && !hasID && !in.All:
		s.Filter, err = compile(in.Filter)
	case hasID || hasFilter || !in.All:
		err = invalid("say which messages, with one of id, filter and all=true")
	}
	return s, err
}

func (c *call) change(in admin.Selection, change actors.Change) (out admin.Count, err error) {
	out.Queue, change.By = in.Name, c.Login
	if change.Selection, err = selectionOf(in); err == nil {
		out.Count, err = c.done(func(replyTo supervision.Recipient) { c.queue.Change(change, replyTo) })
	}
	return out, err
}

func changeMessages(action actors.Action) func(*call, admin.Selection) (admin.Count, error) {
	return func(c *call, in admin.Selection) (admin.Count, error) {
		return c.change(in, actors.Change{Action: action})
	}
}

func deleteMessages(c *call, in admin.Selection) (admin.Removal, error) {
	if s, err := selectionOf(in); err == nil && s == (actors.Selection{}) {
		return purgeQueue(c, bare.Name{Name: in.Name})
	}
	count, err := c.change(in, actors.Change{Action: actors.Remove})
	return admin.Removal{Queue: in.Name, Removed: count.Count}, err
}

func prioritizeMessages(c *call, in admin.PriorityChange) (admin.Count, error) {
	if err := checkPriority(*in.Priority); err != nil {
		return admin.Count{}, err
	}
	return c.change(in.Selection, actors.Change{Action: actors.Reprioritize, Priority: *in.Priority})
}

func moveMessages(c *call, in admin.Move) (admin.Count, error) {
	if in.Queue == in.Name {
		return admin.Count{}, invalid("the messages are in %q already", in.Name)
	}
	return c.change(in.Selection, actors.Change{Action: actors.Move, To: in.Queue})
}
