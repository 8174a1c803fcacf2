package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/troupemq/troupe/sim"
	"github.com/troupemq/troupe/sim/internal/play"
	"github.com/troupemq/troupe/sim/internal/script"
)

func parse(t *testing.T, text string) *sim.Scenario {
	t.Helper()
	scenario, err := sim.Parse("test.txt", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func passes(t *testing.T, scenario *sim.Scenario, seeds uint64) {
	t.Helper()
	for seed := uint64(1); seed <= seeds; seed++ {
		passesWith(t, scenario, seed)
	}
}

func passesWith(t *testing.T, scenario *sim.Scenario, seed uint64) {
	t.Helper()
	if result := scenario.Run(seed); result.Failed() {
		t.Fatalf("%v\n%s", result.Violations[0], result.Command())
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func TestShippedScripts(t *testing.T) {
	for _, scenario := range sim.Scenarios() {
		if scenario.Generated() {
			continue
		}
		t.Run(scenario.Name(), func(t *testing.T) {
			t.Parallel()
			if !strings.HasSuffix(scenario.About(), ".") || !strings.Contains(scenario.Script(1), "\n-> ") {
				t.Error("a shipped script opens with a sentence, and expects something")
			}
			passes(t, scenario, 3)
		})
	}
}

func TestATapMaySeeATemporaryQueue(t *testing.T) {
	passes(t, parse(t, "tap \"#\"\ntemporary queue\n"), 1)
}

func TestAConsumerMayFailUnnoticed(t *testing.T) {
	passes(t, parse(t, "send stuck\nreceive stuck noack\npanic consumer\nadvance 90s\nwhy stuck\n"), 3)
}

func TestATemporaryDestinationMayLeaveDeadLetters(t *testing.T) {
	passes(t, parse(t, `
broker
  settings: [{match: "*.#", max_deliveries: 1}]
protocol any
temporary topic count=3 take=3
advance 1s
depth DLQ
messages DLQ
consumer c DLQ fail=50%
advance 1s
`), 12)
}

// In these seeds a half-open connection leaves two members each taking the other for a group's owner.
func TestMembersThatDisagreeDoNotBounceMessages(t *testing.T) {
	scenario, err := sim.Load("cluster")
	if err != nil {
		t.Fatal(err)
	}
	for _, seed := range []uint64{6129, 7033, 8207} {
		passesWith(t, scenario, seed)
	}
}

// A link without an address carries on past a message that was refused. Sent again, that one
// is the newer value. Few seeds have it so: the first is 70.
func TestAValueThatIsSentAgainMayComeLast(t *testing.T) {
	passes(t, parse(t, `
world turn=1us
broker
  min_free_disk: 32KiB
  settings:
    - {match: "*.#", max_deliveries: 10}
    - {match: "#.*", last_value: true, when_full: block, expiry_address: expired}
protocol amqp
consumer c1 prices.eu::audit
panic address after=8
producer p3 topic://prices.eu size=0..3000 transient=10% rules=key keyed
advance 30ms
`), 90)
}

func TestShippedScriptsUseEveryWord(t *testing.T) {
	used := map[string]bool{}
	for _, scenario := range sim.Scenarios() {
		if !scenario.Generated() {
			parsed, _ := script.Parse(scenario.Name(), scenario.Script(1))
			for _, step := range parsed.Steps {
				used[step.Word] = true
			}
		}
	}
	for _, word := range play.Words {
		if !used[word.Name] {
			t.Errorf("no script in scenarios/ uses %q", word.Name)
		}
	}
}

func TestManualHasEveryWord(t *testing.T) {
	manual, err := os.ReadFile("../docs/simulation.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range play.Words {
		if usage := "`" + strings.ReplaceAll(word.Usage, "|", `\|`) + "`"; !strings.Contains(string(manual), usage) {
			t.Errorf("docs/simulation.md lacks %s", usage)
		}
	}
}

func TestSeedFixesRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want, seedOf := make([]sim.Result, 6), map[string]int{}
	for seed := range want {
		want[seed] = sim.Pick(uint64(seed)).Run(uint64(seed))
		if other, ok := seedOf[want[seed].TraceHash]; ok {
			t.Errorf("seeds %d and %d have the same hash", other, seed)
		}
		seedOf[want[seed].TraceHash] = seed
	}

	runtime.GOMAXPROCS(4)
	var runs sync.WaitGroup
	for seed := range uint64(len(want)) {
		scenario := sim.Pick(seed)
		for name, run := range map[string]func(uint64) sim.Result{"plain": scenario.Run, "traced": scenario.RunTraced} {
			runs.Go(func() {
				if got := run(seed); !reflect.DeepEqual(got, want[seed]) {
					t.Errorf("%s: got %+v, want %+v", name, got, want[seed])
				}
			})
		}
	}
	runs.Wait()
}

func TestSeedVariesTimingOfScript(t *testing.T) {
	if scenario := parse(t, "send orders"); scenario.Run(1).TraceHash == scenario.Run(2).TraceHash {
		t.Error("two seeds gave one hash")
	}
}

func TestPrintedScriptIsTheSameRun(t *testing.T) {
	generated := sim.Pick(3)
	if got, want := parse(t, generated.Script(3)).Run(3).TraceHash, generated.Run(3).TraceHash; got != want {
		t.Errorf("got the hash %s, want %s", got, want)
	}
}

const wrongBody = "send orders \"a\"\n\nreceive orders\n-> \"b\"\nsend orders \"never\"\n"

func TestWrongExpectationFails(t *testing.T) {
	for text, want := range map[string]string{
		wrongBody:                                            `expectation (line 4,`,
		"send orders\n-> refused":                            "expected refused, got confirmed",
		"send q \"ab\"\nreceive q\n-> \"a\"":                 `got "ab" first`,
		"send q\nreceive q\n-> \"\" redelivered":             `got "" first`,
		"producer p q count=3\nadvance 1s\ncount p\n-> 4..9": "got 3",
	} {
		wantParts(t, fmt.Sprint(parse(t, text).Run(1).Violations), want)
	}
}

func TestShrunkScriptFailsAlike(t *testing.T) {
	small, seed := parse(t, wrongBody).Shrink(1)
	if text := small.Script(seed); strings.Contains(text, "never") || small.Name() == "test.txt" {
		t.Errorf("%s is not shrunk:\n%s", small.Name(), text)
	}
	wantParts(t, fmt.Sprint(parse(t, small.Script(seed)).Run(seed).Violations), `expected "b", got "a"`)
}

type recorder struct{ strings.Builder }

func (*recorder) Helper()                             {}
func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(r, format+"\n", args...) }

func TestRunScripts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"good.txt": "send orders\n-> confirmed", "crashes": wrongBody, "my script": wrongBody, "typo": "\nsned orders"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sim.RunScripts(t, "*.txt")

	var got recorder
	sim.RunScripts(&got, "*")
	sim.RunScripts(&got, filepath.Join("absent", "*"))
	wantParts(t, got.String(), "--scenario ./crashes --seed 1", "--scenario 'my script' --seed 1", "typo:2: ", "no script matches")
}

func TestLoadSuggestsName(t *testing.T) {
	_, err := sim.Load("crashs")
	wantParts(t, fmt.Sprint(err), `did you mean "crashes"?`)
}

func BenchmarkDefaultSeeds(b *testing.B) {
	var seed, events uint64
	for b.Loop() {
		seed++
		events += sim.Pick(seed).Run(seed).Events
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
}

func TestABrokerThatGivesUpInTheFinalDrainIsStartedAgain(t *testing.T) {
	passesWith(t, parse(t, `
broker segment=16KiB batch=8KiB
  memory_limit: 16384
  min_free_disk: 0
  settings:
    - {match: "prices.*", max_size: 3000}
protocol any window=3 drain=100% shrink=20%
shadow shade3 "prices.*" 5ms
shadow shade5 "prices.eu" 1h
tap "orders"
consumer c1 DLQ prefetch=0 ack=auto batch=3 unconfirmed patience=5ms
consumer c2 prices.#::all prefetch=1 prefetch-bytes=4000 unconfirmed stay=3 on=c1
subscribe prices.eu::idle0
panic address orders times=13
advance 12s
restart
producer p11 topic://prices.eu count=200 size=0..3000 window=1 pause=3ms
panic queue all times=13
advance 12s
restart
advance 137ms
protocol any frame=4096 window=3 drain=20%
producer p13 prices.eu::audit count=30 size=0..3000 window=32 poison=30
producer p15 topic://prices.eu count=60 size=0..3000 window=32 poison=14
advance 17861us
panic queue all times=13
advance 12s
`), 880007215)
}

func TestAShadowsTimeMayChangeAsMessagesArrive(t *testing.T) {
	passesWith(t, parse(t, `
shadow shade2 "#" 5ms
consumer c3 jobs
producer p7 jobs pause=50us poison=5
advance 1ms
advance 500µs
shadow shade2 "#" 1h6m40s
`), 880006417)
}

func TestWhyMayForgetWhatAFailedQueueHadDealt(t *testing.T) {
	passesWith(t, parse(t, `
protocol stomp
consumer c1 orders prefetch=0 keep=30%
producer p4 jobs
advance 70ms
producer p7 orders poison=27 on=p4
advance 90s
why orders
`), 880006230)
}

// The commit takes effect unanswered, and its one send is then replaced.
func TestAReplacedValueNeedNotShowItsCommit(t *testing.T) {
	passes(t, parse(t, `
broker
  settings: [{match: jobs, last_value: true}]
send orders
slow-network 5ms
worker w from=orders to=jobs count=1 take=1 give=1 rules=key keys=1 work=20ms
advance 50ms
half-open w loses=received
advance 20s
heal
producer p jobs count=20 rules=key keys=1
advance 1s
`), 40)
}

func TestAPartitionMayMakeAConsumerLookStalled(t *testing.T) {
	passesWith(t, parse(t, `
world socket=4096
broker
  memory_limit: 16384
consumer c2 prices.eu::audit
producer p4 topic://prices.eu size=0..20000
consumer c9 prices.eu::audit
consumer c16 topic://prices.*
advance 6ms
partition broker
advance 17s
`), 900021606)
}
