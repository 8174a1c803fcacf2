package filter

import (
	"regexp"
	"strings"
)

func literal(v Value, s sort, offset int) expression {
	return expression{evaluate: func(Properties) Value { return v }, sort: s, offset: offset, constant: v}
}

func condition(first expression, evaluate func(Properties) Value) expression {
	return expression{evaluate: evaluate, sort: conditions, offset: first.offset}
}

func negate(e expression) expression {
	return condition(e, func(m Properties) Value { return not(e.evaluate(m)) })
}

// join is OR if decisive is true, and else AND: one term of that value decides
// it, and short of that one unknown term makes it unknown.
func join(decisive bool, terms []expression) expression {
	e := condition(terms[0], func(m Properties) Value {
		result := Bool(!decisive)
		for i := range terms {
			if v := terms[i].evaluate(m); v.is(decisive) {
				return v
			} else if v.kind != boolean {
				result = Value{}
			}
		}
		return result
	})
	if decisive {
		e.keys = keyOfAll(terms)
		return e
	}
	for _, term := range terms {
		e.keys = append(e.keys, term.keys...)
	}
	return e
}

// keyOfAll returns a key if every term's first is on the same property.
func keyOfAll(terms []expression) []key {
	var all key
	for i, term := range terms {
		if term.keys == nil || i > 0 && term.keys[0].name != all.name {
			return nil
		}
		all = key{term.keys[0].name, append(all.values, term.keys[0].values...)}
	}
	return []key{all}
}

func comparing(op string, left, right expression) expression {
	e := condition(left, func(m Properties) Value { return compare(op, left.evaluate(m), right.evaluate(m)) })
	for _, pair := range [][2]expression{{left, right}, {right, left}} {
		if op == "=" && pair[0].name != "" && pair[1].constant.kind != null {
			e.keys = []key{{pair[0].name, []Value{pair[1].constant}}}
		}
	}
	return e
}

// between evaluates its subject once, and is unknown if any operand is null.
func between(subject, low, high expression, negated bool) expression {
	return condition(subject, func(m Properties) Value {
		v, least, most := subject.evaluate(m), low.evaluate(m), high.evaluate(m)
		switch {
		case v.kind == null || least.kind == null || most.kind == null:
			return Value{}
		case negated:
			return Bool(compare("<", v, least).is(true) || compare(">", v, most).is(true))
		}
		return Bool(compare(">=", v, least).is(true) && compare("<=", v, most).is(true))
	})
}

func among(subject expression, values []Value, negated bool) expression {
	set := make(map[string]bool, len(values))
	for _, v := range values {
		set[v.text] = true
	}
	e := testingText(subject, func(s string) bool { return set[s] }, negated)
	if subject.name != "" && !negated {
		e.keys = []key{{subject.name, values}}
	}
	return e
}

// testingText is false in both its forms for a value that is no string, as a comparison of unlike types is.
func testingText(subject expression, test func(string) bool, negated bool) expression {
	return condition(subject, func(m Properties) Value {
		v := subject.evaluate(m)
		if v.kind == null {
			return v
		}
		return Bool(v.kind == text && test(v.text) != negated)
	})
}

// compileLike fails only for a pattern that ends in its escape character.
func compileLike(pattern string, escape rune) (matches func(string) bool, ok bool) {
	var source strings.Builder
	escaped, inRun := false, false
	for _, r := range pattern {
		anyRun := r == '%' && r != escape && !escaped
		switch {
		case anyRun && inRun: // Each would cost a step for every character.
		case escaped || r != escape && r != '%' && r != '_':
			source.WriteString(regexp.QuoteMeta(string(r)))
		case r == escape:
		case r == '%':
			source.WriteString(".*")
		default:
			source.WriteByte('.')
		}
		escaped, inRun = !escaped && r == escape, anyRun
	}
	return regexp.MustCompile(`(?s)\A` + source.String() + `\z`).MatchString, !escaped
}

func chain(terms []expression, ops []byte) expression {
	return expression{sort: numbers, offset: terms[0].offset, evaluate: func(m Properties) Value {
		result := terms[0].evaluate(m)
		for i, op := range ops {
			result = calculate(op, result, terms[i+1].evaluate(m))
		}
		return result
	}}
}
