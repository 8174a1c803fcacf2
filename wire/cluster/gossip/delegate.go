package gossip

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/memberlist"

	"github.com/troupemq/troupe/wire/cluster"
)

// A delegate is how memberlist sees a [Gossip]. A node's meta is lines of text: its id, incarnation, run and name. Any further ones are ignored.
type delegate struct{ g *Gossip }

func (d delegate) NodeMeta(int) []byte {
	d.g.mu.Lock()
	defer d.g.mu.Unlock()
	n := d.g.self
	return fmt.Appendf(nil, "%s\n%d\n%d\n%s", n.ID, n.Incarnation, n.Run, n.Name)
}

func nodeOf(meta []byte, address string) (n cluster.Node, ok bool) {
	lines := strings.Split(string(meta), "\n")
	if len(lines) < 4 {
		return n, false
	}
	incarnation, badIncarnation := strconv.ParseUint(lines[1], 10, 64)
	run, badRun := strconv.ParseUint(lines[2], 10, 64)
	n = cluster.Node{ID: lines[0], Incarnation: incarnation, Run: run, Name: lines[3], Address: address}
	return n, badIncarnation == nil && badRun == nil && n.ID != "" && len(n.Name) <= cluster.MaxNameBytes
}

func (d delegate) NotifyJoin(node *memberlist.Node) {
	d.g.mu.Lock()
	defer d.g.mu.Unlock()
	// Whatever else was at this node's address has ended.
	if n, ok := nodeOf(node.Meta, node.Address()); ok && node.Name != d.g.ownName && n.Address != d.g.Address() {
		d.g.alive[node.Name] = n
		d.g.tell()
	}
}

func (d delegate) NotifyUpdate(node *memberlist.Node) { d.NotifyJoin(node) }

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.g.mu.Lock()
	defer d.g.mu.Unlock()
	delete(d.g.alive, node.Name)
	d.g.tell()
}

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
