package filter

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
)

type properties map[string]Value

func (p properties) Property(name string) Value { return p[name] }

var sample = properties{
	"n": Int(57), "f": Float(2.5), "s": String("it's"), "five": String("5"), "yes": Bool(true), "no": Bool(false),
	"big": Int(1<<53 + 1), "least": Int(math.MinInt64), "huge": Uint(math.MaxUint64), "nan": Float(math.NaN()),
	"l5": Loose("5"), "l05": Loose("05"), "lf": Loose("-2.5e0"), "lt": Loose("True"), "lno": Loose("false"), "lword": Loose("Inf"), "lnone": Loose(""),
	"lbig": Loose("9007199254740993"), "lhuge": Loose("18446744073709551615"), "lover": Loose("1e999"), "lhex": Loose("0x5"),
	"bytes": Opaque(), "a-b": Int(1), "żółw_$1": Int(1), "lines": String("a.\n*ż"), "pct": String("100%_"), "zero": Float(math.Copysign(0, -1)),
}

func mustCompile(t interface{ Fatalf(string, ...any) }, text string) *Filter {
	f, err := Compile(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func TestEvaluation(t *testing.T) {
	for want, filters := range map[Value][]string{
		Bool(true): {
			"n = 57", "n = 57L", "n = 0x39", "n = 071", "n = 57.", "n = 5.7E1", "n = 570e-1", "n = 57f", "f = 5 * .5", "-n = -57", "- -n = +57",
			"least = -9223372036854775808", "big > 9007199254740992", "huge > 9223372036854775807", "least < huge", "huge > 1e19", "zero = 0",
			"1 + 2 * 3 = 7", "(1 + 2) * 3 = 9", "10 - 3 - 2 = 5", "7 / 2 = 3", "-7 / 2 = -3", "7 / 2. = 3.5", "least / -1 = least", "f / 0 > 1e300", "0xe+1 = 15",
			"s = 'it''s'", "s <> 'IT''S'", "yes", "NOT no", "yes = TRUE", "no <> true", `"a-b" = 1`, "żółw_$1 = 1", "nan <> nan",
			"NOT n = 1", "yes OR no AND no", "not (no and N = 1)", "yes OR N = 1", "NOT five = 5",
			"N IS NULL", "n is not null", "bytes IS NOT NULL", "n BETWEEN 57 AND 57 AND yes", "f NOT BETWEEN 3 AND 4",
			"s IN ('a', 'it''s')", "s NOT IN ('a')", "five IN ('1','2','3','4','5','6','7','8','9')", "s NOT IN ('1','2','3','4','5','6','7','8','9')",
			"s LIKE 'it_s'", "s LIKE '%'", "s LIKE 'i%%%s'", "pct LIKE '%!%%' ESCAPE '!'", "lines LIKE 'a.%*_'", "s NOT LIKE 'it'",
			"pct LIKE '100!%!_' ESCAPE '!'", "pct LIKE '100%%_' ESCAPE '%'", `s NOT LIKE '\'`,
			"l5 = 5", "l5 = '5'", "l5 = five", "l05 = 5", "l05 <> l5", "l5 > lf", "lf = -f", "l5 / 2 = 2", "-l5 = -5", "l5 BETWEEN 1 AND 9", "l5 IN ('5')", "l05 LIKE '0_'",
			"lt", "(lt)", "NOT lno", "lt AND yes", "lno OR lt", "lt = TRUE", "lt = 'True'", "lbig = big", "lhuge = huge", "lnone = ''", "lnone IS NOT NULL",
		},
		Bool(false): {
			"five = 5", "five <> 5", "five > 1", "yes = 1", "s < five", "bytes = bytes", "nan = nan", "nan < 1", "big = 9007199254740992",
			"no AND N = 1", "n IS NULL", "n IN ('57')", "n NOT IN ('1')", "n LIKE '%'", "five BETWEEN 1 AND 9", "five NOT BETWEEN 7 AND 9",
			"s LIKE 'i.%'", "s LIKE 't%'", "lines LIKE 'a.%*__'", "s LIKE '[i]%'", "FALSE",
			"l05 = '5'", "l5 >= five", "lt = 'true'", "lt = 1", "l5 = TRUE", "lno", "lword > 1", "lword <> 1", "lnone = 0", "lover > 1", "lhex = 5", "lbig = 9007199254740992",
		},
		{}: {
			"N = 1", "N <> 1", "NOT N = 1", "N + 1 > 0", "n / 0 = 1", "s + 1 = 1", "N BETWEEN 1 AND 2", "n NOT BETWEEN N AND 2", "N IN ('a')", "N NOT IN ('a')",
			"N LIKE '%'", "N NOT LIKE 'a'", "yes AND N", "no OR N", "N", "NOT n", "ıs", "lword + 1 = 1", "NOT l5", "l5 = N",
		},
	} {
		for _, text := range filters {
			f := mustCompile(t, text)
			if got := f.evaluate(sample); got != want || f.Matches(sample) != want.is(true) {
				t.Errorf("%s: got %v, want %v", text, got, want)
			}
		}
	}
}

func TestEquals(t *testing.T) {
	for v, want := range map[Value]bool{Int(-1): true, Float(-1): true, Loose("-1"): true, String("-1"): false, Uint(math.MaxUint64): false, Opaque(): false, {}: false} {
		if v.Equals(Int(-1)) != want || Int(-1).Equals(v) != want {
			t.Errorf("%v equals -1: want %v", v, want)
		}
	}
}

func TestMistakesGiveTheirPosition(t *testing.T) {
	for text, position := range map[string]int{
		"a == 1": 3, "a != 1": 3, "a = 'open": 5, "a =": 4, "ż = 1 b": 7, "a = 1 AND": 10, "(a = 1": 7, "a = 1)": 6, "1 + 2": 1, "'text'": 1,
		"and = 1": 1, "a = NULL": 5, "a IN ()": 7, "a IN (1)": 7, "a LIKE b": 8, "a LIKE 'x' ESCAPE 'ab'": 19, "a LIKE 'x!' ESCAPE '!'": 8,
		"a NOT b": 7, "a IS 1": 6, "a > 'x'": 5, "a + TRUE = 1": 5, "a AND 1": 7, "NOT 1": 5, "a = 1abc": 5, "a = 09": 5, "a = 9223372036854775808": 5,
		"a = 1e999": 5, "a BETWEEN 1 OR 2": 13, "a = 1 = 2": 7, "a & b": 3, `"" = 1`: 1, "1 LIKE 'a'": 1, "\xff": 1,
		strings.Repeat("(", 101) + "a" + strings.Repeat(")", 101): 102, strings.Repeat("NOT ", 5000) + "a": 405, "a" + strings.Repeat(" ", MaxBytes): MaxBytes + 1,
	} {
		var mistake *Error
		if _, err := Compile(text); !errors.As(err, &mistake) || mistake.Position != position {
			t.Errorf("%.40s: got %v, want position %d", text, err, position)
		}
	}
}

func TestLongFiltersWithinTheLimits(t *testing.T) {
	for _, text := range []string{
		" ", strings.Repeat("(", 100) + "yes" + strings.Repeat(")", 100), strings.Repeat("no OR ", 10_000) + "yes",
		strings.Repeat("1+", 30_000) + "1 = 30001", "s NOT LIKE '" + strings.Repeat("%_", 30_000) + "'",
	} {
		if !mustCompile(t, text).Matches(sample) {
			t.Errorf("%.40s does not match", text)
		}
	}
}

func TestIndexAgreesWithTryingEachFilter(t *testing.T) {
	term := rapid.SampledFrom([]string{
		"a = 1", "a = 1.0", "0 = a", "a = 'x'", "a IN ('x', 'y', 'x')", "a NOT IN ('x')", "b = TRUE", "b = 2", "a > 0", "NOT a = 1", "a = b", "(a = 1 OR a = 2)",
		"a = '1'", "(a = 1 OR a = '1')", "b", "b = 'true'",
	})
	value := rapid.SampledFrom([]Value{
		{}, Int(0), Int(1), Float(1), Float(math.Copysign(0, -1)), Int(2), String("x"), String("y"), Bool(true),
		Loose("1"), Loose("1.0"), Loose("-0.0"), Loose("x"), Loose("true"),
	})
	seeded.Check(t, func(t *rapid.T) {
		var (
			index   Index[int]
			filters []*Filter
			present []int
		)
		for item := range 20 {
			text := strings.Join(rapid.SliceOfN(term, 0, 3).Draw(t, "terms"), rapid.SampledFrom([]string{" AND ", " OR "}).Draw(t, "joint"))
			filters, present = append(filters, mustCompile(t, text)), append(present, item)
			index.Add(filters[item], item)
			if i := rapid.IntRange(0, 3*len(present)).Draw(t, "removed"); i < len(present) {
				index.Remove(filters[present[i]], present[i])
				present = slices.Delete(present, i, i+1)
			}
			message := properties{"a": value.Draw(t, "a"), "b": value.Draw(t, "b")}
			want := slices.DeleteFunc(slices.Clone(present), func(i int) bool { return !filters[i].Matches(message) })
			if got := index.Match(message, nil); !slices.Equal(slices.Sorted(slices.Values(got)), want) || index.Len() != len(present) {
				t.Fatalf("%v matches %v of %v, want %v", message, got, filters, want)
			}
		}
	})
}

type counting struct{ reads int }

func (c *counting) Property(string) Value {
	c.reads++
	return Int(500)
}

func TestAThousandEqualityFiltersCostWhatOneDoes(t *testing.T) {
	var index Index[int]
	for i := range 1000 {
		index.Add(mustCompile(t, fmt.Sprintf("region = 500 AND shop = %d", i)), i)
	}
	var message counting
	if got := index.Match(&message, nil); !slices.Equal(got, []int{500}) || message.reads > 6 {
		t.Errorf("found %v with %d reads", got, message.reads)
	}
}

func FuzzCompile(f *testing.F) {
	for _, text := range []string{"n BETWEEN -1 AND 0x7fL OR NOT s LIKE 'a!%_' ESCAPE '!'", `"a-b" * (f - .5e1) <> 2 AND s IN ('it''s') AND N IS NULL`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := Compile(text)
		if mistake, ok := errors.AsType[*Error](err); ok {
			if mistake.Position < 1 || mistake.Position > utf8.RuneCountInString(text)+1 {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		if filter.SizeBytes() > MaxSizeBytes {
			t.Fatalf("%q takes %d bytes", text, filter.SizeBytes())
		}
		var index Index[bool]
		index.Add(filter, true)
		if matches := filter.Matches(sample); matches != (len(index.Match(sample, nil)) == 1) || matches != mustCompile(t, filter.String()).Matches(sample) {
			t.Fatalf("%q gives different answers", text)
		}
	})
}
