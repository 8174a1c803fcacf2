package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// The notices of bridges, besides those of any definition.
const (
	BridgeConnected actors.NoticeType = "BRIDGE_CONNECTED"
	BridgeFailed    actors.NoticeType = "BRIDGE_FAILED"
)

// maxBridges is lower than the bound on other definitions, since each has a connection and buffers.
const maxBridges = 1000

var bridges = kind[actors.Bridge]{
	"bridge", func(d *actors.Defined) *[]actors.Bridge { return &d.Bridges }, func(b actors.Bridge) string { return b.Name },
	func(b actors.Bridge) any { return shownBridge{shownBridgeSpec(b), passwordIn(b.URL)} },
}

// A shownBridge lets a difference say that the password has changed.
type shownBridge struct {
	admin.BridgeSpec
	Password string `json:"password" is:"secret"`
}

// bridgeSpec has the password.
func bridgeSpec(b actors.Bridge) admin.BridgeSpec {
	spec := admin.BridgeSpec{
		Name: b.Name, Queue: b.Queue, URL: b.URL, To: b.To, Pull: b.Pull, Filter: b.Filter, Compress: b.Compress,
		CA: b.TLS.CA, Cert: b.TLS.Cert, Key: b.TLS.Key, ServerName: b.TLS.ServerName,
	}
	if b.Paused {
		spec.Paused = new(true)
	}
	return spec
}

func shownBridgeSpec(b actors.Bridge) admin.BridgeSpec {
	b.URL = hidePassword(b.URL)
	return bridgeSpec(b)
}

// nextBridge returns what in makes of old, which is nil for a new one.
func (m *Manager) nextBridge(in admin.BridgeSpec, old *actors.Bridge) (actors.Bridge, error) {
	b, err := coreBridge(in)
	if err != nil {
		return b, err
	}
	if passwordIn(b.URL) == admin.HiddenPassword {
		if old == nil || hidePassword(old.URL) != b.URL { // Or whoever may not see it could have it sent to a host of theirs.
			return b, invalid("the URL of the bridge %q has %s for a password, which keeps the password only of a bridge that has just that URL; give the password", b.Name, admin.HiddenPassword)
		}
		b.URL = old.URL
	}
	if old != nil {
		b.Paused, b.Configured = *cmp.Or(in.Paused, &old.Paused), old.Configured
		if old.Queue == actors.TopicPrefix+b.Queue && !b.Pull { // As [call.provideForBridges] has made it.
			b.Queue = old.Queue
		}
	}
	// Were the ends to swap under one id, each would take the other's part in what is in doubt.
	if old != nil && old.Pull == b.Pull {
		b.ID = old.ID
	} else {
		b.ID = fmt.Sprintf("%016x%016x", m.Random.Uint64(), m.Random.Uint64())
	}
	return b, nil
}

// BridgeStatuses describes some of the bridges, and asks no queue for its count.
func (m *Manager) BridgeStatuses(list []actors.Bridge) []admin.Bridge {
	if len(list) == 0 {
		return []admin.Bridge{}
	}
	statuses := m.Bridges()
	return mapped(list, func(b actors.Bridge) admin.Bridge {
		var s bridgeinfo.Status
		if i, found := slices.BinarySearchFunc(statuses, b.Name, func(s bridgeinfo.Status, name string) int { return strings.Compare(s.Name, name) }); found {
			s = statuses[i]
		}
		if !b.Paused && (s.State == "" || s.State == bridgeinfo.Paused) { // Its actor has yet to hear.
			s.State = bridgeinfo.Connecting
		}
		return admin.Bridge{
			Name: b.Name, Queue: b.Queue, URL: hidePassword(b.URL), To: b.To, Pull: b.Pull, Filter: b.Filter, Paused: b.Paused, Compress: b.Compress,
			CA: b.TLS.CA, Cert: b.TLS.Cert, Key: b.TLS.Key, ServerName: b.TLS.ServerName, ID: b.ID,
			BridgeStatus: admin.BridgeStatus{
				State: string(cmp.Or(s.State, bridgeinfo.Paused)), Since: s.Since.UTC(), Peer: s.Peer, LastError: s.LastError, LastErrorTime: s.LastErrorAt.UTC(),
				Connections: int64(s.Connections), Failures: int64(s.Failures), InDoubtCount: s.InDoubt,
				MessagesMoved: int64(s.Moved), MovedBytes: int64(s.MovedBytes), MessagesRefused: int64(s.Refused),
			},
		}
	})
}

func (m *Manager) describeBridges(ctx context.Context, list []actors.Bridge) ([]admin.Bridge, error) {
	described := m.BridgeStatuses(list)
	var queues []actors.Queue
	var owners []int
	for i, b := range list {
		if b.Pull {
			continue
		}
		found, err := m.Queues(ctx, actors.Query{Name: sourceQueueOf(b)})
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			queues, owners = append(queues, found[0]), append(owners, i)
		}
	}
	counts, err := m.Counts(ctx, queues, false)
	for i, n := range counts {
		if n.Err == nil {
			described[owners[i]].MessageCount = &n.Messages
		}
	}
	return described, err
}

func listBridges(c *call, in admin.Page) (out admin.Bridges, _ error) {
	list, next, err := bridges.page(c, in)
	if out.Next = next; err == nil {
		out.Bridges, err = c.describeBridges(c.ctx, list)
	}
	return out, err
}

// oneBridge describes what a step has returned, unless that has failed.
func (c *call) oneBridge(b actors.Bridge, err error) (admin.Bridge, error) {
	if err != nil {
		return admin.Bridge{}, err
	}
	described, err := c.describeBridges(c.ctx, []actors.Bridge{*cmp.Or(c.Core.Definitions().Bridge(b.Name), &b)})
	if err != nil {
		return admin.Bridge{}, err
	}
	return described[0], nil
}

func showBridge(c *call, in bare.Name) (admin.Bridge, error) {
	return c.oneBridge(bridges.find(c, in.Name))
}

func createBridge(c *call, in admin.BridgeSpec) (admin.Bridge, error) {
	b, err := c.nextBridge(in, nil)
	if err == nil {
		err = bridges.create(c, b)
	}
	return c.oneBridge(b, err)
}

func updateBridge(c *call, in admin.BridgeChange) (admin.Bridge, error) {
	return c.oneBridge(bridges.update(c, in.Name, func(old actors.Bridge) (actors.Bridge, error) {
		spec := bridgeSpec(old)
		set(&spec.Queue, in.Queue)
		set(&spec.URL, in.URL)
		set(&spec.To, in.To)
		set(&spec.Filter, in.Filter)
		set(&spec.Compress, in.Compress)
		set(&spec.CA, in.CA)
		set(&spec.Cert, in.Cert)
		set(&spec.Key, in.Key)
		set(&spec.ServerName, in.ServerName)
		return c.nextBridge(spec, &old)
	}))
}

func pauseBridge(paused bool) func(*call, bare.Name) (admin.Bridge, error) {
	return func(c *call, in bare.Name) (admin.Bridge, error) {
		return c.oneBridge(bridges.update(c, in.Name, func(b actors.Bridge) (actors.Bridge, error) {
			b.Paused = paused
			return b, nil
		}))
	}
}

func deleteBridge(c *call, in bare.Name) (bare.Nothing, error) {
	b, err := bridges.find(c, in.Name)
	if err == nil {
		err = c.checkSettled(b)
	}
	if err != nil {
		return bare.Nothing{}, err
	}
	return bridges.remove(c, in.Name)
}
