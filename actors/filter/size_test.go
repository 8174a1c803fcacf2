package filter

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
)

// longest repeats term, in which # is a new word each time and @ a new number.
func longest(start, term, end string) string {
	text := []byte(start)
	for i := int64(0); ; i++ {
		next := strings.ReplaceAll(strings.ReplaceAll(term, "#", strconv.FormatInt(i, 36)), "@", strconv.FormatInt(i, 10))
		if len(text)+len(next)+len(end) > MaxBytes {
			return string(text) + end
		}
		text = append(text, next...)
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheSizeOfAFilterIsSmallAndKnown(t *testing.T) {
	for text, mostBytes := range map[string]int64{
		longest("", "a=1 OR ", "a=1"): 512 << 10, longest("", "a=1 AND ", "a=1"): 512 << 10, longest("a LIKE '", "%_", "'"): 256 << 10,
		longest("", "a=@ OR ", "a=1"): 3 << 20, longest("", "_#=@ AND ", "a"): 2 << 20, longest("a IN(", "'#',", "'')"): MaxSizeBytes,
		longest("", "a LIKE'%#'OR ", "a"): 1 << 20, longest("", "a IN('#')OR ", "a"): 1 << 20, longest("", "_# OR ", "a"): 2 << 20,
		longest("", "a*a+", "a=1"): 2 << 20, longest("", "---------a+", "a=1"): MaxSizeBytes, longest("", "@+", "a=1"): 2 << 20,
		longest("", "NOT a IS NULL OR a BETWEEN 1 AND 2 AND ", "a"): 1 << 20,
	} {
		const copies = 4
		indexes, before := make([]Index[int], copies), heapBytes()
		var f *Filter
		for i := range indexes {
			f = mustCompile(t, strings.Clone(text))
			indexes[i].Add(f, i)
		}
		got := (heapBytes() - before) / copies
		if estimate := f.SizeBytes(); got > estimate || estimate > min(2*got, mostBytes) {
			t.Errorf("%.30s takes %d bytes and says %d; want at most %d", text, got, estimate, mostBytes)
		}
		runtime.KeepAlive(indexes)
	}
}

func TestAnIndexKeepsNothingOfARemovedFilter(t *testing.T) {
	text, short := longest("a IN(", "'#',", "'')"), mustCompile(t, "a = 'xy'")
	indexes, before := make([]Index[int], 8), heapBytes()
	for i := range indexes {
		long := mustCompile(t, strings.Clone(text))
		indexes[i].Add(long, 1)
		indexes[i].Add(short, 2)
		indexes[i].Remove(long, 1)
	}
	if kept := heapBytes() - before; kept > 2*MaxBytes || len(indexes[0].Match(properties{"a": String("xy")}, nil)) != 1 {
		t.Errorf("%d bytes are left, or the other filter is not", kept)
	}
}

func TestLikeAgreesWithARegularExpression(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		draw := func(parts ...string) string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 6).Draw(t, "parts"), "")
		}
		pattern := draw("a", "ż", "%", "%", "_", "!%", "\uFFFD")
		want := regexp.MustCompile("^" + strings.NewReplacer("!%", "%", "%", ".*", "_", ".").Replace(pattern) + "$")
		f := mustCompile(t, "s LIKE '"+pattern+"' ESCAPE '!'")
		for range 20 {
			if s := draw("a", "a", "ż", "%", "\xff", "\xfe"); f.Matches(properties{"s": String(s)}) != want.MatchString(s) {
				t.Fatalf("%v of %q", f, s)
			}
		}
	})
}

func BenchmarkMatches(b *testing.B) {
	for _, text := range []string{"n = 57", "s IN ('a', 'it''s') AND n * 2 > 100", "s LIKE '%t_s'", longest("", "n=1 OR ", "no")} {
		b.Run(fmt.Sprintf("%.12s", text), func(b *testing.B) {
			f := mustCompile(b, text)
			for b.Loop() {
				f.Matches(sample)
			}
		})
	}
}
