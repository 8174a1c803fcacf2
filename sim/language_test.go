package sim_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/troupemq/troupe/sim"
	"github.com/troupemq/troupe/sim/internal/script"
)

var mistakes = []struct {
	text string
	line int
	says string
}{
	{"", 1, "no steps"},
	{"# a comment\n\nsned orders", 3, `did you mean "send"?`},
	{"send", 1, "a destination is missing"},
	{"bridge b out in", 1, "two brokers"},
	{"broker a\nbroker z\ncrash\nbridge b out in to=z", 4, "before all faults"},
	{"broker a\nbroker z\nsend out\nbridge b out in to=z", 4, "nothing else on its broker"},
	{"broker a\nbroker z\nbridge b out in to=z\nconsumer c in at=z", 4, "belongs to a bridge"},
	{"broker a\nbroker z\nbridge b topic://out in to=z\nsend out", 4, "as it has it"},
	{"broker a member\nconsumer c q", 2, "use send, producer, sender, receiver"},
	{"receiver r q", 1, "write broker NAME member"},
	{"broker a member\nreceiver r q at=z", 2, `unknown broker "z"`},
	{"broker a\nbroker z member\ndrain", 3, `unknown member "a"`},
	{"broker a member\ncrash\nbroker z member", 3, "before all faults"},
	{"broker a member\nbroker z\nbridge b out in to=z", 3, "into a cluster"},
	{"broker a member\nreceiver r t::s durable", 2, "TOPIC::r.NAME"},
	{"send orders transeint", 1, `did you mean "transient"?`},
	{"send orders \"open", 1, "not closed"},
	{"send orders “curly”", 1, "write quotes as"},
	{"send orders -> confirmed", 1, "a line of its own"},
	{"send orders\n\n-> fine", 3, "expect one of confirmed"},
	{"send orders\n-> confirmed\n-> confirmed", 3, "at most one"},
	{"send orders cuont=2", 1, `did you mean "count"?`},
	{"send orders count=1 count=2", 1, "given twice"},
	{"send orders count=0", 1, "above 0"},
	{"send orders size=1TB", 1, "up to 256MiB"},
	{"send a size=1MiB count=3000\nsend b size=1MiB count=3000", 2, "4GiB at most"},
	{"send orders as=nobody", 1, `client "nobody"`},
	{"send topic://DLQ", 1, "dead letters"},
	{"producer p topic://t\nreceive t", 2, "whether line 1 got there first"},
	{"sync-error\nsubscribe t::s\nsend s", 3, "whether line 2 got there first"},
	{"subscribe prices::DLQ", 1, "dead letters"},
	{"broker a\nbroker b\nsend orders at=b", 3, "client NAME at=b"},
	{"consumer c q\nproducer p q on=c at=broker", 2, "leave out at="},
	{"protocol mqtt", 1, "use one of native, amqp, stomp, any"},
	{"protocol amqp frame=100", 1, "at least 512"},
	{"protocol any\nconsumer c q\nworker w to=q xa on=c", 3, "may speak amqp, which has no xa"},
	{"consumer c t::s durable", 1, "TOPIC::c.NAME"},
	{"pause q nowait\n-> paused", 1, "no result to expect"},
	{"permit ann orders read", 1, `there is no user "ann"`},
	{"shadow s q 5m\nreceive s", 2, "is a shadow"},
	{"tap q::r", 1, "a tap is on an address"},
	{"trace\n-> nothing", 1, "no result to expect"},
	{"change q move", 1, "to= is for move"},
	{"broker\n  settings: [{match: q, max_messages: 1}]\nset q", 3, "use another pattern"},
	{"broker replicas=2", 1, "from 3 to 7"},
	{"broker election=1s", 1, "give replicas=3"},
	{"wipe", 1, "is for a group"},
	{"crash at=leader", 1, `unknown broker "leader"`},
	{"broker replicas=3\nhand-over to=broker4", 2, "use one of broker1"},
	{"broker replicas=3\nadd-replica broker2", 2, "is taken"},
	{"crash\n-> down", 2, "no result"},
	{"crash\nbroker", 2, "before all others"},
	{"cut client", 1, "has done nothing yet"},
	{"client a\nclient a", 2, "is taken"},
	{"advance 5", 1, "a time such as"},
	{"advance 500h\nadvance 500h", 2, "31 days"},
	{"consumer c q work=1h", 1, "1s at most"},
	{"producer p q\ncount p\n-> 9..1", 3, "smaller number"},
	{"# about\nbroker\n  memory_limit: 1MiB\n\n  # note\n  setings: []", 6, `"settings"`},
	{"broker\n  settings:\n    - match: a\n      max_size: lots", 4, "lots"},
	{"broker\n  memory_limit: 1MiB\n  settings: [", 3, "broker: "},
}

func TestMistakeNamesItsLine(t *testing.T) {
	for _, mistake := range mistakes {
		_, err := sim.Parse("my.txt", []byte(mistake.text))
		wantParts(t, fmt.Sprint(err), fmt.Sprintf("my.txt:%d: ", mistake.line), mistake.says)
	}
}

func TestOddScriptsBreakNoPromise(t *testing.T) {
	for name, text := range map[string]string{
		"only a world":        "world disk=1ms",
		"killed twice":        "client a\nkill a down=1s\nkill a\nsend q as=a\n-> confirmed",
		"never dialled":       "client a\ncut a\nhalf-open a\npartition a a\nsend q as=a\n-> confirmed",
		"nothing to act on":   "ack q\n-> failed\nunsubscribe q\n-> closed\nrepair\nheal\nrestart\n-> ready",
		"broker down":         "crash\ncrash\nstop\npower-loss\ncut broker\npanic queue\nwrite-error\nfull-disk\nsend q\n-> failed\nreceive q\n-> failed\nproducer p q count=3",
		"empty name":          "send \"\"\n-> refused\nconsumer c a..b\nproducer p /x",
		"limit on a bad name": "broker\n  settings: [{match: '#', max_messages: 2}]\nreceive a..b\n-> failed",
		"bare names":          "subscribe t::s\nsend t \"a\"\nreceive s\n-> \"a\"",
		"kinds on two":        "broker a\nbroker b\nproducer p topic://t count=2\nproducer q t count=2 at=b\nadvance 1s",
		"units stand apart":   "broker\n  max_message_size: 2 KiB\nsend q size=3 KB\n-> refused\nproducer p q size=1 B..1 KiB count=2\nadvance 100 ms\ncount p\n-> 2",
		"a name like a unit":  "consumer 1 b\nsend b\nadvance 1s\ncount 1\n-> 1",
		"roles on two":        "broker a\nbroker b\nproducer p q count=5 at=b\nconsumer c q at=a\nadvance 1s\ncount c\n-> 0",
		"slowest application": "producer p q count=3 pause=1s\nconsumer c q work=1s\nadvance 10ms",
	} {
		t.Run(name, func(t *testing.T) { passes(t, parse(t, text), 2) })
	}
}

func TestEditorsDoNotChangeScript(t *testing.T) {
	const plain = "broker\n  max_message_size: 1KiB\n  memory_limit: 1MiB\nsend q \"zażółć\"\nsend q size=2KiB\n-> refused\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + plain)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	want := parse(t, plain).Run(1).TraceHash
	for name, text := range map[string]string{
		"CRLF and BOM": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"tabs":         strings.NewReplacer("  ", "\t", " q ", "\tq\t").Replace(plain),
		"indented":     "\t" + strings.ReplaceAll(plain, "\n", " # a comment\n\t"),
	} {
		if result := parse(t, text).Run(1); result.Failed() || result.TraceHash != want {
			t.Errorf("%s: got %+v, want the hash %s", name, result, want)
		}
	}
}

// FuzzParse also checks what shrinking relies on: that a script can be written and read again.
func FuzzParse(f *testing.F) {
	for _, scenario := range sim.Scenarios() {
		f.Add([]byte(scenario.Script(1)))
	}
	for _, mistake := range mistakes {
		f.Add([]byte(mistake.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		scenario, err := sim.Parse("fuzz.txt", text)
		if err != nil {
			wantParts(t, err.Error(), "fuzz.txt:")
			return
		}
		steps, _ := script.Parse("fuzz.txt", scenario.Script(1))
		again, _ := script.Parse("fuzz.txt", parse(t, steps.String()).Script(1))
		if again.String() != steps.String() {
			t.Errorf("%q became %q", steps, again)
		}
	})
}
