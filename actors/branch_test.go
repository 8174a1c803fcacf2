package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestBranchThatLostAWorkerCanBeRolledBack(t *testing.T) {
	r := newSmallRig(t)
	n, other := r.connect(), r.connect()
	n.xa(actors.XAStart, "x", 0)
	other.xa(actors.XAJoin, "x", 0)
	other.lose()
	n.xa(actors.XAEnd, "", fault.RolledBack)
	n.xa(actors.XARollback, "x", 0)
	n.xa(actors.XAStart, "x", 0)
}
