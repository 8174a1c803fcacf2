package actors

import (
	"strings"

	"github.com/troupemq/troupe/actors/fault"
)

// The xid of a batch that moves between the members of a cluster has this format, and its global id this prefix.
const (
	RelayXidFormat = 0x54524252
	LinkXidPrefix  = "link-"
)

var errLinkBranch = fault.New(fault.Forbidden, "this xid is for messages that move between the members of a cluster; only they and an operator can decide it")

// isKeptFrom holds for every client, whatever its rights: a transaction manager that rolled
// back a link's branch as an orphan would lose or double its batch. A nil login is an operator.
func (who *Login) isKeptFrom(xid Xid) bool {
	if xid.Format != RelayXidFormat || !strings.HasPrefix(xid.Global, LinkXidPrefix) || who == nil {
		return false
	}
	return who.Member == "" && (!who.Trusted || who.Connection != 0)
}
