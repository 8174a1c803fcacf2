package ops

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// describePatience bounds the wait for an actor that has failed with the question in hand.
const describePatience = 20 * time.Second

// Memory asks the budget.
func (m *Manager) Memory(ctx context.Context) (paging.Usage, error) {
	return Await[paging.Usage](ctx, m, m.Core.Inquire)
}

func showServer(c *call, _ bare.Nothing) (admin.Server, error) {
	usage, err := c.Memory(c.ctx)
	out := Placed(c.Describe(), StatusOf(c.Replicas))
	out.MemoryLimitBytes, out.MemoryUsedBytes = usage.LimitBytes, usage.StoredBytes+usage.CreditBytes
	return out, err
}

func idOf[T ~uint64](number T) string { return strconv.FormatUint(uint64(number), 10) }

func (c *call) describeConnections(list []actors.Connection) ([]admin.Connection, error) {
	ctx, cancel := context.WithTimeout(c.ctx, describePatience)
	defer cancel()
	numbers := mapped(list, func(one actors.Connection) uint64 { return one.Connection })
	sessions, err := Await[[]actors.Session](ctx, c.Manager, func(replyTo supervision.Recipient) { c.Core.Sessions(numbers, replyTo) })
	if err != nil {
		return nil, err
	}
	states, err := Gather[actors.SessionState](ctx, c.Manager, len(sessions), func(i int, replyTo supervision.Recipient) { sessions[i].Describe(replyTo) })
	if err != nil {
		return nil, err
	}
	var links []actors.Link
	for _, state := range states {
		links = append(links, state.Links...)
	}
	linkStates, err := Gather[actors.LinkState](ctx, c.Manager, len(links), func(i int, replyTo supervision.Recipient) { links[i].Describe(replyTo) })

	out := mapped(list, func(one actors.Connection) admin.Connection {
		return admin.Connection{
			ID: idOf(one.Connection), User: one.User, Protocol: one.Protocol, Remote: one.Remote, TLS: one.TLS, WebSocket: one.WebSocket,
			Since: one.Since.UTC(), Sessions: []admin.Session{},
		}
	})
	for i, s := range sessions {
		at, _ := slices.BinarySearch(numbers, s.Connection)
		if states[i].ClientID != "" {
			out[at].ClientID = states[i].ClientID
		}
		out[at].Sessions = append(out[at].Sessions, describeSession(s, states[i], linkStates))
		linkStates = linkStates[len(states[i].Links):]
	}
	return out, err
}

func describeSession(s actors.Session, state actors.SessionState, linkStates []actors.LinkState) admin.Session {
	out := admin.Session{ID: idOf(s.Number), Transactions: state.Transactions, Producers: []admin.Producer{}, Consumers: []admin.Consumer{}}
	for i, link := range state.Links {
		if l := linkStates[i]; link.Producer {
			out.Producers = append(out.Producers, admin.Producer{
				ID: idOf(link.ID), Destination: link.Destination, Sent: int64(l.Messages), Waiting: l.Waiting,
				CreditBytes: l.CreditBytes, UnconfirmedBytes: l.UnconfirmedBytes, WindowBytes: l.WindowBytes, MaxRate: l.MaxRate,
			})
		} else {
			out.Consumers = append(out.Consumers, admin.Consumer{
				ID: idOf(link.ID), Destination: link.Destination, Queue: l.Queue, Filter: l.Filter, Browsing: l.Browsing,
				Delivered: int64(l.Messages), Credit: l.CreditMessages, CreditBytes: l.CreditBytes, MaxRate: l.MaxRate,
			})
		}
	}
	return out
}

func listConnections(c *call, in admin.ConnectionSearch) (out admin.Connections, err error) {
	all := slices.DeleteFunc(c.Connections(), func(one actors.Connection) bool { return in.User != "" && one.User != in.User })
	if all, out.Next, err = pageOf(in.Page, all, func(one actors.Connection) string { return fmt.Sprintf("%020d", one.Connection) }); err == nil {
		out.Connections, err = c.describeConnections(all)
	}
	return out, err
}

func showConnection(c *call, in admin.ConnectionID) (admin.Connection, error) {
	found := slices.DeleteFunc(c.Connections(), func(one actors.Connection) bool { return idOf(one.Connection) != in.ID })
	if len(found) == 0 {
		return admin.Connection{}, notFound("connection", in.ID)
	}
	described, err := c.describeConnections(found)
	if err != nil {
		return admin.Connection{}, err
	}
	return described[0], nil
}

func closeConnection(c *call, in admin.ConnectionID) (bare.Nothing, error) {
	number, _ := strconv.ParseUint(in.ID, 10, 64)
	_, err := c.done(func(replyTo supervision.Recipient) {
		if !c.Disconnect(number, &fault.Error{Code: fault.Closed}, func() { replyTo.Post(actors.Done{}) }) {
			replyTo.Post(actors.Done{Err: fault.New(fault.NotFound, "there is no connection %.40q", in.ID)})
		}
	})
	return bare.Nothing{}, err
}
