package soak

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestFlatness(t *testing.T) {
	noise := rand.New(rand.NewPCG(1, 2))
	when := func(condition bool) float64 {
		if condition {
			return 1
		}
		return 0
	}
	for _, c := range []struct {
		name    string
		samples int
		value   func(i int) float64
		want    string
	}{
		{"level", 36, func(int) float64 { return 40 }, ""},
		{"noisy", 36, func(int) float64 { return 40 + 2*noise.Float64() }, ""},
		{"warming up", 36, func(i int) float64 { return 5 * float64(min(i, 9)) }, ""},
		{"a sawtooth", 36, func(i int) float64 { return 10 * float64(i%3) }, ""},
		{"a spike at the end", 36, func(i int) float64 { return 100 * when(i >= 34) }, ""},
		{"falling", 36, func(i int) float64 { return 100 - float64(i) }, ""},
		{"a slow leak", 36, func(i int) float64 { return 40 + 0.12*float64(i) }, "grew"},
		{"a leak under a sawtooth", 36, func(i int) float64 { return 10*float64(i%3) + 0.2*float64(i) }, "grew"},
		{"a late step", 36, func(i int) float64 { return 3 * when(i >= 28) }, "grew"},
		{"short", leastSamples - 1, func(int) float64 { return 40 }, "too few"},
	} {
		series := make([]float64, c.samples)
		for i := range series {
			series[i] = c.value(i)
		}
		expect(t, c.name, gauge{name: "heap", slack: 2}.judge(series), c.want)
	}
}

func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestLedger(t *testing.T) {
	const acked, ackInDoubt, sendInDoubt, lost, unsent = 1, 2, 3, 4, 5
	a, now := newAccount("orders", 100), time.Now()
	arrive := func(what string, body []byte, want string) {
		t.Helper()
		_, err := a.arrived(body)
		expect(t, what, err, want)
	}
	for _, number := range []uint64{acked, ackInDoubt, sendInDoubt} {
		a.sending(number, now)
	}
	a.confirmed(ackInDoubt)
	arrive("before its confirm", bodyOf("orders", acked, 100), "")
	a.ackConfirmed(acked)
	a.confirmed(acked)
	arrive("after its ack", bodyOf("orders", acked, 100), "not due")
	arrive("never sent", bodyOf("orders", unsent, 100), "not due")
	arrive("the first time", bodyOf("orders", ackInDoubt, 100), "")
	arrive("again, with no confirmed ack", bodyOf("orders", ackInDoubt, 100), "")

	flipped := bodyOf("orders", sendInDoubt, 100)
	flipped[99] ^= 1
	arrive("with a flipped bit", flipped, "damaged")
	arrive("cut short", bodyOf("orders", sendInDoubt, 99), "damaged")
	arrive("from another lane", bodyOf("prices", sendInDoubt, 100), "damaged")

	a.sending(lost, now.Add(time.Minute))
	a.confirmed(lost)
	expect(t, "what was in doubt", a.audit(now.Add(time.Second)), "")
	if len(a.open) != 1 {
		t.Errorf("%d entries are left, want only the one that is owed", len(a.open))
	}
	expect(t, "what is owed", a.audit(now.Add(time.Hour)), "lost: message 4")
}
