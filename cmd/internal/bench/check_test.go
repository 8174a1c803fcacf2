package bench

import (
	"strings"
	"testing"
)

func bodyOf(p *pattern, producer uint32, sequence uint64) []byte {
	body := make([]byte, p.sizeBytes)
	p.fill(body, stamp{producer: producer, sequence: sequence, sent: 12345})
	return body
}

func verdict(p *pattern, sent []uint64, bodies ...[]byte) string {
	checker := newChecker(p, len(sent))
	for _, body := range bodies {
		if _, err := checker.check(body); err != nil {
			return err.Error()
		}
	}
	if err := checker.finish(sent); err != nil {
		return err.Error()
	}
	return "passed"
}

func TestTheCheckerCatchesEachFault(t *testing.T) {
	p := newPattern(100)
	a0, a1, a2, b0 := bodyOf(p, 0, 0), bodyOf(p, 0, 1), bodyOf(p, 0, 2), bodyOf(p, 1, 0)
	for _, c := range []struct {
		name   string
		bodies [][]byte
		want   string
	}{
		{"interleaved producers", [][]byte{a0, b0, a1, a2}, "passed"},
		{"loss", [][]byte{a0, a2, b0}, "message 1 of producer 0 is lost"},
		{"loss of the last", [][]byte{a0, a1, b0}, "producer 0 had 3 confirmed, and 2 came"},
		{"loss of a producer", [][]byte{a0, a1, a2}, "producer 1 had 1 confirmed, and 0 came"},
		{"repeat", [][]byte{a0, a1, a0, a2, b0}, "message 0 of producer 0 is repeated"},
		{"repeat of the last", [][]byte{a0, a1, a2, b0, b0}, "message 0 of producer 1 is repeated"},
		{"reordering", [][]byte{a0, a2, a1, b0}, "out of order"},
		{"one too many", [][]byte{a0, a1, a2, b0, bodyOf(p, 1, 1)}, "made up"},
		{"unknown producer", [][]byte{bodyOf(p, 2, 0)}, "damaged"},
		{"cut short", [][]byte{a0[:99]}, "damaged"},
		{"zeros", [][]byte{make([]byte, 100)}, "damaged"},
		{"another's payload", [][]byte{append(a0[:MinSizeBytes:MinSizeBytes], a1[MinSizeBytes:]...)}, "damaged"},
	} {
		if got := verdict(p, []uint64{3, 1}, c.bodies...); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTheCheckerCatchesEveryFlippedBit(t *testing.T) {
	for _, size := range []int{MinSizeBytes, 100} {
		p := newPattern(size)
		for bit := range size * 8 {
			body := bodyOf(p, 0, 0)
			body[bit/8] ^= 1 << (bit % 8)
			if got := verdict(p, []uint64{1}, body); !strings.Contains(got, "damaged") {
				t.Errorf("bit %d of %d bytes: %s", bit, size, got)
			}
		}
	}
}

func TestMakingAndCheckingABodyAllocatesNothing(t *testing.T) {
	p := newPattern(1024)
	checker, body, sequence := newChecker(p, 1), make([]byte, 1024), uint64(0)
	allocations := testing.AllocsPerRun(100, func() {
		p.fill(body, stamp{sequence: sequence})
		sequence++
		if _, err := checker.check(body); err != nil {
			t.Error(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a message", allocations)
	}
}
