package supervision_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

// A do is a message that a probe runs.
type do func(ctx *supervision.Context)

var fail do = func(ctx *supervision.Context) { ctx.Fail(errBroken) }

// A probe is an actor that notes what it sees, across its incarnations.
type probe struct {
	*supervision.Ref
	onStarted, onFlush do

	epoch   uint64
	seen    []any // all but Started, Down and do
	downs   []supervision.Down
	batches []int // how much had been seen at each Flush
}

func (p *probe) Receive(ctx *supervision.Context, message any) {
	switch message := message.(type) {
	case supervision.Started:
		p.epoch = ctx.Epoch()
		if p.onStarted != nil {
			p.onStarted(ctx)
		}
	case supervision.Down:
		p.downs = append(p.downs, message)
	case do:
		message(ctx)
	default:
		p.seen = append(p.seen, message)
	}
}

func (p *probe) Flush(ctx *supervision.Context) {
	p.batches = append(p.batches, len(p.seen))
	if p.onFlush != nil {
		p.onFlush(ctx)
	}
}

// A tree is a stepped runtime with a probe at the top, which watches its children.
type tree struct {
	*stepped.World
	t       *testing.T
	runtime *supervision.Runtime
	top     *probe
	ends    []error // one for each call of done
}

func newTree(t *testing.T, seed uint64) *tree {
	tr := &tree{World: stepped.NewWorld(seed), t: t}
	tr.runtime = supervision.NewRuntime(tr.Env())
	tr.top = newProbe(tr.runtime, supervision.Spec{Name: "top"})
	tr.runtime.Start(tr.top.Ref, func(cause error) { tr.ends = append(tr.ends, cause) })
	tr.Drain()
	return tr
}

func newProbe(runtime *supervision.Runtime, spec supervision.Spec) *probe {
	p := &probe{}
	spec.Kind, spec.New = "probe", func() supervision.Actor { return p }
	p.Ref = runtime.NewRef(spec)
	return p
}

// spawn makes a child of the top, which starts at the next Drain.
func (tr *tree) spawn(spec supervision.Spec) *probe {
	child := newProbe(tr.runtime, spec)
	tr.top.Post(do(func(ctx *supervision.Context) {
		ctx.Watch(child.Ref, nil)
		ctx.Adopt(child.Ref)
	}))
	return child
}

// tell posts messages and runs until all is quiet, without moving the clock.
func (tr *tree) tell(p *probe, messages ...any) {
	for _, message := range messages {
		p.Post(message)
	}
	tr.Drain()
}

func (tr *tree) expectSeen(p *probe, want ...any) {
	tr.t.Helper()
	if !slices.Equal(p.seen, want) {
		tr.t.Errorf("%v saw %v, want %v", p, p.seen, want)
	}
}

// expectDowns takes lines such as "final: broken" and "respawning: broken".
func (tr *tree) expectDowns(watcher *probe, want ...string) {
	tr.t.Helper()
	var got []string
	for _, down := range watcher.downs {
		got = append(got, fmt.Sprintf("%s: %v", map[bool]string{true: "final", false: "respawning"}[down.Final], down.Cause))
	}
	if !slices.Equal(got, want) {
		tr.t.Errorf("%v was told %q, want %q", watcher, got, want)
	}
}

func (tr *tree) expectEnd(want error) {
	tr.t.Helper()
	if len(tr.ends) != 1 || !errors.Is(tr.ends[0], want) {
		tr.t.Fatalf("the runtime ended with %v, want once with %v", tr.ends, want)
	}
}

func numbers(count int) []any {
	all := make([]any, count)
	for i := range all {
		all[i] = i
	}
	return all
}

var respawning = supervision.Spec{OnFailure: supervision.Respawn}
