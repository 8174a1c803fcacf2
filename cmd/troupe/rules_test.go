package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPriorityExpiryAndDelay(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "q", "tomorrow", "--priority", "9", "--delay", "24h").exits(0)
	b.command("send", "q", "low", "--priority", "0").exits(0)
	b.command("send", "q", "plain").exits(0)
	b.command("send", "q", "high", "--priority", "8", "--ttl", "1h").exits(0)
	var got struct {
		Body                  string
		Priority              int
		Timestamp, Expiration time.Time
	}
	check(t, json.Unmarshal([]byte(b.command("receive", "q", "--count", "1", "--json").exits(0)), &got))
	if got.Body != "high" || got.Priority != 8 || got.Expiration.Sub(got.Timestamp) != time.Hour {
		t.Errorf("got %+v", got)
	}
	wantText(t, b.command("receive", "q", "--count", "2").exits(0), "plain\nlow\n")
}

func TestReceiveBrowsesAndFilters(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("receive", "q", "--browse").exits(1, "not found")
	b.command("receive", "q", "--timeout", "1ms").exits(0)
	wantText(t, b.command("receive", "q", "--browse").exits(0), "")
	b.command("send", "q").input(numberedLines(1, 5000)).exits(0)
	b.command("send", "q", "big", "--property", "n=7").exits(0)
	wantText(t, b.command("receive", "q", "--browse").exits(0), numberedLines(1, 5000)+"big\n")
	wantText(t, b.command("receive", "q", "--browse", "--count", "2").exits(0), numberedLines(1, 2))
	wantText(t, b.command("receive", "q", "--browse", "--count", "2", "--filter", "n > 5").exits(1, "got 1 of 2"), "big\n")
	wantText(t, b.command("receive", "q", "--count", "1", "--filter", "n > 5").exits(0), "big\n")
	b.holds("q", numberedLines(1, 5000))

	b.command("receive", "prices::audit", "--queue-filter", "n > 5", "--timeout", "1ms").exits(0)
	b.command("send", "topic://prices", "small", "--property", "n=1").exits(0)
	b.command("send", "topic://prices", "big", "--property", "n=7").exits(0)
	wantText(t, b.command("receive", "prices::audit", "--browse").exits(0), "big\n")
}

func TestBadRulesAreWrongUsage(t *testing.T) {
	command(t, "send", "q", "x", "--priority", "10").exits(2, "from 0 to 9")
	command(t, "send", "q", "x", "--ttl", "-1s").exits(2, "--ttl is -1s")
	command(t, "send", "q", "x", "--delay", "900000h").exits(2, "--delay", "100 years")
	command(t, "receive", "q", "--filter", "é =\n= 1").exits(2, "--filter: at position 5", "\n  é = = 1\n      ^\n")
	command(t, "receive", "q", "--queue-filter", strings.Repeat("a OR ", 100)).exits(2, "--queue-filter", "\n"+strings.Repeat(" ", 40)+"^\n")
}

func TestServePassesOnItsSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), "troupe.yaml")
	check(t, os.WriteFile(file, []byte(`settings:
- {match: full, max_messages: 1, when_full: fail}
- {match: ring, max_messages: 1, when_full: drop-oldest}
- {match: brief, expiry_address: old}
- {match: "fixed.#", auto_create: false}
`), 0o600))
	b := serve(t, t.TempDir(), "--config", file)
	b.command("send", "full").input("a\nb\n").exits(1, "message 2: queue is full", "confirmed: 1")
	b.command("send", "ring").input("a\nb\n").exits(0)
	wantText(t, b.command("receive", "ring", "--browse").exits(0), "b\n")
	b.command("send", "brief", "a", "--ttl", "1ms").exits(0)
	wantText(t, b.command("receive", "old", "--count", "1").exits(0), "a\n")
	b.command("send", "fixed.q", "a").exits(1, "not found")
}
