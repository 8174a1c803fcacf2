package cli

import (
	"reflect"
	"strings"

	"github.com/troupemq/troupe/mgmt/admin"
)

// A layout is the columns of a table. What may be long comes last.
type layout struct {
	item     reflect.Type
	headings []string
	cells    func(item reflect.Value) []any
}

func columns[T any](headings string, cells func(T) []any) layout {
	return layout{reflect.TypeFor[T](), strings.Split(headings, ","), func(item reflect.Value) []any { return cells(item.Interface().(T)) }}
}

var layouts = []layout{
	columns("NAME,ADDRESS,MESSAGES,DELIVERING,CONSUMERS,SIZE,STATE,FILTER", func(q admin.Queue) []any {
		state := labelled(label{"durable", q.Durable}, label{"temporary", q.Temporary}, label{"paused", q.Paused}, label{"shadow " + q.Shadow, q.Shadow != ""})
		return []any{q.Name, q.Address, q.MessageCount, q.DeliveringCount, q.ConsumerCount, byteCount(q.SizeBytes), state, q.Filter}
	}),
	columns("NAME,ROUTING,TEMPORARY,QUEUES", func(a admin.Address) []any { return []any{a.Name, a.Routing, a.Temporary, abridged(a.Queues)} }),
	columns("NAME,SUBSCRIPTIONS,DURABLE,MESSAGES,TEMPORARY", func(t admin.Topic) []any {
		return []any{t.Name, t.SubscriptionCount, t.DurableSubscriptionCount, t.MessageCount, t.Temporary}
	}),
	columns("ID,NAME,CLIENT,DURABLE,MESSAGES,CONSUMERS,LIMIT,FILTER", func(s admin.Subscriber) []any {
		return []any{s.ID, s.Name, s.ClientID, s.Durable, s.MessageCount, s.ConsumerCount, byteCount(s.MaxSizeBytes), s.Filter}
	}),
	columns("ID,TIME,PRIORITY,SIZE,STATE,PROPERTIES", func(m admin.Message) []any {
		state := labelled(label{"durable", m.Durable}, label{"scheduled", m.Scheduled != 0}, label{"delivering", m.Delivering},
			label{"expired", m.Expired}, label{"dead", m.Origin != ""})
		return []any{m.ID, unixMillis(m.Timestamp), m.Priority, byteCount(m.Size), state, abridged(pairs(m.Properties))}
	}),
	columns("ORIGIN,REASON,MESSAGES,SIZE,OLDEST,NEWEST", func(g admin.DeadLetterGroup) []any {
		return []any{g.Origin, g.Reason, g.Count, byteCount(g.SizeBytes), g.Oldest, g.Newest}
	}),
	columns("TO,MESSAGES,CONSUMERS,NOTE", func(t admin.RetryTarget) []any {
		if t.Problem != "" {
			return []any{t.Queue, t.Count, nil, "they would stay: " + t.Problem}
		}
		return []any{t.Queue, t.Count, t.ConsumerCount, t.Note}
	}),
	columns("ID,QUEUE,ORIGIN,REASON,RATE,STARTED,USER,RETRIED,TOTAL,STATE", func(r admin.Retry) []any {
		state := r.State
		if why := r.Error + r.Waiting; why != "" {
			state += ": " + why
		}
		return []any{r.ID, r.Queue, r.Origin, r.Reason, ifSet(r.Rate), r.Started, r.User, r.Retried, r.Total, state}
	}),
	columns("NAME,STATE,WAITING,MOVED,QUEUE,WAY,TO,URL,ERROR", func(b admin.Bridge) []any {
		var waiting any
		way := "pull"
		if !b.Pull {
			way = "push"
		}
		if b.MessageCount != nil {
			waiting = *b.MessageCount
		}
		if b.State != admin.BridgeRetrying && b.State != admin.BridgeBlocked {
			b.LastError = ""
		}
		return []any{b.Name, b.State, waiting, b.MessagesMoved, b.Queue, way, b.To, b.URL, b.LastError}
	}),
	columns("ID,USER,PROTOCOL,REMOTE,SINCE,PRODUCERS,CONSUMERS,CLIENT", func(c admin.Connection) []any {
		producers, consumers := 0, 0
		for _, s := range c.Sessions {
			producers, consumers = producers+len(s.Producers), consumers+len(s.Consumers)
		}
		protocol := labelled(label{c.Protocol, true}, label{"ws", c.WebSocket}, label{"tls", c.TLS})
		return []any{c.ID, c.User, protocol, c.Remote, c.Since, producers, consumers, c.ClientID}
	}),
	columns("ID,DESTINATION,SENT,WAITING,CREDIT,UNCONFIRMED,WINDOW,MAX-RATE", func(p admin.Producer) []any {
		return []any{p.ID, p.Destination, p.Sent, p.Waiting, byteCount(p.CreditBytes), byteCount(p.UnconfirmedBytes), byteCount(p.WindowBytes), ifSet(p.MaxRate)}
	}),
	columns("ID,DESTINATION,QUEUE,BROWSING,DELIVERED,CREDIT,CREDIT-SIZE,MAX-RATE,FILTER", func(c admin.Consumer) []any {
		return []any{c.ID, c.Destination, c.Queue, c.Browsing, c.Delivered, c.Credit, byteCount(c.CreditBytes), ifSet(c.MaxRate), c.Filter}
	}),
	columns("ACTOR,ID,STATE,CHILDREN,MAILBOX,CREDIT,CREDIT-SIZE,RESTARTS,LAST-FAILURE", actorCells),
	columns("NAME,STATE,VOTER,BEHIND,LAG,ADDRESS,CLIENTS,API,DETAIL", func(r admin.Replica) []any {
		return []any{r.Name, r.State, r.Voter, r.LagBatches, byteCount(r.LagBytes), r.Address, r.ClientAddress, r.API, r.Detail}
	}),
	columns("NAME,STATE,SINCE,ADDRESS,CLIENTS,DETAIL", func(m admin.ClusterMember) []any {
		detail := labelled(label{"this one", m.Self}, label{m.LastError, m.LastError != "" && (m.Self || m.State == admin.MemberUnreachable)})
		return []any{m.Name, m.State, m.Since, m.Address, abridged(m.ClientURLs), detail}
	}),
	columns("QUEUE,TO,STATE,MOVED,IN-DOUBT,ERROR", func(l admin.ClusterLink) []any {
		return []any{l.Queue, l.Member, l.State, l.MessagesMoved, l.InDoubtCount, labelled(label{l.LastError, l.State != admin.LinkRunning})}
	}),
	// The headings are as wide as any value, so these columns never move.
	columns("PREPARED            ,STATE             ,XID", func(tx admin.Transaction) []any { return []any{tx.Prepared, tx.State, tx.Xid} }),
	columns("NAME,LOGIN,MAX-CONNECTIONS,MAX-QUEUES,ROLES", func(u admin.User) []any {
		ways := labelled(label{"password", u.HasPassword}, label{"certificate", u.Certificate != ""})
		return []any{u.Name, ways, ifSet(u.MaxConnections), ifSet(u.MaxQueues), abridged(u.Roles)}
	}),
	columns("NAME,FROM,TO,ACTION,MESSAGES,FILTER", func(r admin.Rule) []any {
		return []any{r.Name, r.From, r.To, labelled(label{"copy", !r.Move}, label{"move", r.Move}), r.Messages, r.Filter}
	}),
	columns("ROLE,MATCH,RIGHTS", func(p admin.Permission) []any { return []any{p.Role, p.Match, rightsText(p.Rights)} }),
	columns("ROLE,RIGHTS", func(r admin.RoleRights) []any { return []any{r.Role, rightsText(r.Rights)} }),
	columns("NAME,PERMISSIONS,USERS", func(r admin.Role) []any { return []any{r.Name, len(r.Permissions), abridged(r.Users)} }),
	columns("NAME,CONSUMER-WINDOW,PRODUCER-WINDOW,CONSUMER-RATE,PRODUCER-RATE,USERS", func(p admin.Profile) []any {
		return []any{p.Name, ifSet(byteCount(p.ConsumerWindow)), ifSet(byteCount(p.ProducerWindow)), ifSet(p.ConsumerMaxRate), ifSet(p.ProducerMaxRate), abridged(p.Users)}
	}),
}

// layoutOf gives a type that has no layout a column for each field.
func layoutOf(item reflect.Type) layout {
	for _, l := range layouts {
		if l.item == item {
			return l
		}
	}
	l := layout{cells: func(item reflect.Value) (cells []any) {
		for _, f := range fieldsOf(item) {
			cells = append(cells, f.value)
		}
		return cells
	}}
	for _, f := range fieldsOf(reflect.Zero(item)) {
		l.headings = append(l.headings, strings.ToUpper(kebab(f.name)))
	}
	return l
}

type label struct {
	text    string
	applies bool
}

func labelled(labels ...label) string {
	var texts []string
	for _, l := range labels {
		if l.applies {
			texts = append(texts, l.text)
		}
	}
	return strings.Join(texts, ",")
}

func rightsText(r admin.Rights) string {
	return labelled(label{"create", r.Create}, label{"read", r.Read}, label{"write", r.Write}, label{"manage", r.Manage})
}

// ifSet is for a limit, where 0 sets none.
func ifSet[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// abridged cuts a list short, which show has whole.
func abridged(list []string) string {
	const maxChars = 100
	text := []rune(strings.Join(list, ", "))
	if len(text) > maxChars {
		return string(text[:maxChars]) + "..."
	}
	return string(text)
}
