package ops

import (
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/brokerurl"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

// A course is where a bridge takes every message from and to.
type course struct{ from, to string }

// courseOf reports false for a bridge that may leave some messages. Over AMQP, its duplicate key stops one that comes round.
func courseOf(b actors.Bridge) (_ course, hosts []string, takesAll bool) {
	target, err := brokerurl.ParseTarget(b.URL)
	from, _ := queueAt(b.Queue)
	to, _ := queueAt(b.To)
	return course{from, to}, target.Addresses, err == nil && !target.AMQP && !b.Paused && b.Filter == "" && !strings.Contains(b.Queue+b.To, "::")
}

// checkEchoes refuses the one circle of bridges that a broker can see by itself. One that is in force bars no other change.
func checkEchoes(before, next *actors.Definitions) error {
	if slices.Equal(before.Bridges, next.Bridges) {
		return nil
	}
	isOld := func(b actors.Bridge) bool { return slices.Contains(before.Bridges, b) }
	type route struct {
		course
		host string
	}
	pushes := map[route]actors.Bridge{}
	for _, b := range next.Bridges {
		if c, hosts, takesAll := courseOf(b); takesAll && !b.Pull {
			for _, host := range hosts {
				pushes[route{c, host}] = b
			}
		}
	}
	for _, pull := range next.Bridges {
		c, hosts, takesAll := courseOf(pull)
		for _, host := range hosts {
			if push, found := pushes[route{course{c.to, c.from}, host}]; found && takesAll && pull.Pull && (!isOld(push) || !isOld(pull)) {
				return invalid("the bridges %q and %q would carry each message between %q and %q at %s for ever; give each direction its own name, or filters that no message passes both",
					push.Name, pull.Name, c.to, c.from, host)
			}
		}
	}
	return nil
}

// checkSettled refuses to orphan the branches that b has prepared here. One that is connected settles them as it leaves.
func (c *call) checkSettled(b actors.Bridge) error {
	if state := c.BridgeStatuses([]actors.Bridge{b})[0].State; state == admin.BridgeRunning || state == admin.BridgeBlocked {
		return nil
	}
	branches, err := c.Transact(c.ctx, actors.XARecover, actors.Xid{})
	branches = slices.DeleteFunc(branches, func(one actors.Branch) bool {
		return one.Heuristic != 0 || one.Xid.Format != bridgeinfo.XidFormat || !strings.HasPrefix(one.Xid.Global, b.ID+"/")
	})
	if len(branches) == 0 {
		return err
	}
	safe := "rollback"
	if b.Pull {
		safe = "commit"
	}
	return fault.New(fault.InUse, "the bridge %q has %s in doubt, whose messages would stay held without it; let it connect, which settles that, "+
		"or if the far broker is gone for good decide each of `troupe tx list`, as in `troupe tx %s %s`",
		b.Name, words.Counted(int64(len(branches)), "transaction"), safe, shellWord(FormatXid(branches[0].Xid)))
}
