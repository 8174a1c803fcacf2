package main

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/troupemq/troupe/wire/client"
)

func TestSendReadsLines(t *testing.T) {
	b, long := serve(t, t.TempDir()), strings.Repeat("0123456789", 300_000)
	for input, want := range map[string]string{
		"":                                    "",
		"a\n\n\nb":                            "a\n\n\nb\n",
		"\uFEFFa\r\nb\r\n":                    "a\nb\n",
		"\xFF\xFE\xE9\x00\r\x00\n\x00b\x00":   "é\nb\n",
		"\xE9\x00\r\x1B\n":                    "\xE9\x00\r\x1B\n",
		"a\n" + long + "\n" + long + "\nlast": "a\n" + long + "\n" + long + "\nlast\n",
	} {
		b.command("send", "q").input(input).exits(0)
		b.holds("q", want)
	}
}

func TestSendCounts(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", "x", "--count", "3").input("ignored\n").exits(0)
	b.command("send", "q", "").exits(0)
	b.command("send", "q", "--count", "2", "--rate", "1000").input("a\nb\nc\n").exits(0)
	b.holds("q", "x\nx\nx\n\na\nb\n")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestSendSaysHowFarItGot(t *testing.T) {
	b := serve(t, t.TempDir(), "--max-message-size", "1KiB")
	b.command("send", "q").input("a\nb\n"+strings.Repeat("x", 2000)+"\nc\n").exits(1, "line 3: line too long", "confirmed: 2; no more were sent")
	endless := b.command("send", "q")
	endless.Stdin = io.MultiReader(strings.NewReader("d\n"), zeros{})
	endless.exits(1, "line 2: line too long", "1.0 KiB", "confirmed: 1")
	b.holds("q", "a\nb\nd\n")

	b.command("send", "a..b", "x").exits(1, "invalid name")
	b.command("receive", "topic://q").exits(1, "wrong kind")
	command(t, "send", "q", "x").exits(1, "cannot connect to "+strings.TrimPrefix(os.Getenv("TROUPE_URL"), "troupe://"))
}

// slowPipe starts a send whose input stays open, and shows that a line gets through by itself.
func slowPipe(b broker) *process {
	send := b.command("send", "slow")
	in, err := send.StdinPipe()
	check(b.t, err)
	send.start()
	_, err = io.WriteString(in, "a\n")
	check(b.t, err)
	wantText(b.t, b.command("receive", "slow", "--count", "1").exits(0), "a\n")
	return send
}

func TestSendNoticesADeadBrokerWhileItsInputIsQuiet(t *testing.T) {
	t.Parallel()
	b := serve(t, t.TempDir())
	send := slowPipe(b)
	b.Kill()
	send.exits(1, "connection lost", "confirmed: 1")
}

func TestSendFailsWhenTheBrokerDiesUnderIt(t *testing.T) {
	b := serve(t, t.TempDir())
	send := b.command("send", "q", "x", "--count", "1000000000").start()
	b.command("receive", "q", "--count", "100").exits(0)
	b.Kill()
	send.exits(1, "connection lost", "messages confirmed: ")
}

func TestReceiveTakesNoMoreThanItsCount(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q").input(numberedLines(1, 10)).exits(0)
	wantText(t, b.command("receive", "q", "--count", "3").exits(0), numberedLines(1, 3))
	rest := b.drain("q")
	if len(rest) != 7 || rest[0].Redelivered {
		t.Errorf("want 7 left and unmarked, got %d: %+v", len(rest), rest)
	}
	b.command("receive", "q", "--count", "1", "--timeout", "20ms").exits(1, "got 0 of 1")
}

// follow starts a receive, and returns once it has printed want.
func follow(b broker, want string, args ...string) (*process, io.ReadCloser) {
	receive := b.command(append([]string{"receive"}, args...)...)
	receive.Stdout = nil
	out, err := receive.StdoutPipe()
	check(b.t, err)
	receive.start()
	got := make([]byte, len(want))
	_, err = io.ReadFull(out, got)
	check(b.t, err)
	wantText(b.t, string(got), want)
	return receive, out
}

func TestReceiveLosesNothingToAClosedPipe(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", "read").exits(0)
	receive, out := follow(b, "read\n", "q")
	check(t, out.Close())
	b.command("send", "q").input(numberedLines(1, 100)).exits(0)
	receive.exits(1, "cannot print", "printed: 1")
	b.holds("q", numberedLines(1, 100))
}

func TestReceiveFailsWhenTheBrokerDies(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", "a").exits(0)
	receive, _ := follow(b, "a\n", "q")
	b.Kill()
	receive.exits(1, "connection lost", "printed: 1")
}

func TestPropertiesAndJSON(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", `<"é">`, "--transient", "--property", "n=-7", "--property", "f=1.5e0", "--property", "ok=true",
		"--property", "zip=007", "--property", "s:string=1", "--property", "list=a,b=c").exits(0)
	first := b.command("receive", "q", "--count", "1", "--json").exits(0)
	check(t, b.dial().Send(bounded(t), "q", client.Message{
		Body: []byte{0xFF, '\n'}, Properties: map[string]any{"nan": math.NaN(), "low": float32(math.Inf(-1)), "raw": []byte{1}},
	}))
	lines := bufio.NewScanner(strings.NewReader(first + b.command("receive", "q", "--count", "1", "--json").exits(0)))

	type object = map[string]any
	for _, want := range []object{
		{"destination": "q", "durable": false, "redelivered": false, "body": `<"é">`,
			"properties": object{"n": -7.0, "f": 1.5, "ok": true, "zip": "007", "s": "1", "list": "a,b=c"}},
		{"destination": "q", "durable": true, "redelivered": false, "body": "/wo=", "body_encoding": "base64",
			"properties": object{"nan": object{"float": "NaN"}, "low": object{"float": "-Inf"}, "raw": object{"base64": "AQ=="}}},
	} {
		lines.Scan()
		var got object
		check(t, json.Unmarshal(lines.Bytes(), &got))
		var typed struct {
			ID        uint64 `json:",string"`
			Timestamp time.Time
		}
		check(t, json.Unmarshal(lines.Bytes(), &typed))
		if typed.ID == 0 || time.Since(typed.Timestamp).Abs() > time.Hour {
			t.Errorf("id or timestamp of %s", lines.Bytes())
		}
		want["id"], want["timestamp"] = got["id"], got["timestamp"]
		want["priority"], want["expiration"], want["delivery_count"] = 4.0, nil, 1.0
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}
