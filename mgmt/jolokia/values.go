package jolokia

import (
	"bufio"
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// An object is JSON's. An answer is a tree of objects, []any and plain values.
type object = map[string]any

// valueOf turns an operation's output, or a field of it, into such a tree. It has the JSON that HTTP gives.
func (o options) valueOf(v reflect.Value) any {
	switch value := v.Interface().(type) {
	case bare.Nothing:
		return nil
	case admin.Text:
		return value.Text
	case string, bool, int, int64:
		return o.fit(value, v.Type())
	}
	decoder := json.NewDecoder(bytes.NewReader(marshal(v.Interface())))
	decoder.UseNumber()
	var tree any
	_ = decoder.Decode(&tree) // It has just been encoded.
	return o.fit(tree, v.Type())
}

// fit makes a value what its declared type and the options promise.
func (o options) fit(tree any, t reflect.Type) any {
	t = pointedTo(t)
	switch node := tree.(type) {
	case object:
		if !isComposite(t) {
			if o.openTypes {
				return string(marshal(node)) // As [openType] has promised.
			}
			break
		}
		for _, f := range fieldsOf(t) {
			if key := jsonName(f); node[key] != nil {
				node[key] = o.fit(node[key], f.Type)
			}
		}
	case []any:
		for i := 0; i < len(node) && t.Kind() == reflect.Slice; i++ {
			node[i] = o.fit(node[i], t.Elem())
		}
	case json.Number, int64:
		if o.longsAsText && t.Kind() == reflect.Int64 {
			return string(marshal(node))
		}
		// Java reads a number without a point as a Long, and will not make a Double of that.
		if number, _ := node.(json.Number); t.Kind() == reflect.Float64 && !strings.ContainsAny(string(number), ".e") {
			return number + ".0"
		}
	}
	return tree
}

// shaped applies the request's inner path and limits to a result.
func (c *call) shaped(value any, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	part, found := descend(value, c.path)
	if !found && c.verb == "exec" {
		return nil, noAttribute("the operation has been done, but its result has nothing at %.300q", joinPath(c.path))
	} else if !found {
		return nil, noAttribute("the result has nothing at %.300q", joinPath(c.path))
	}
	return c.options.limit(part, 0), nil
}

// descend follows an inner path. A "*" keeps its level, with those members in which the rest leads somewhere.
func descend(tree any, path []string) (_ any, found bool) {
	if len(path) == 0 {
		return tree, true
	}
	switch node := tree.(type) {
	case object:
		if path[0] != "*" {
			if member, ok := node[path[0]]; ok {
				return descend(member, path[1:])
			}
			break
		}
		kept := object{}
		for key, member := range node {
			if part, ok := descend(member, path[1:]); ok {
				kept[key] = part
			}
		}
		return kept, len(kept) > 0 || len(path) == 1
	case []any:
		if path[0] != "*" {
			if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(node) {
				return descend(node[i], path[1:])
			}
			break
		}
		kept := []any{}
		for _, member := range node {
			if part, ok := descend(member, path[1:]); ok {
				kept = append(kept, part)
			}
		}
		return kept, len(kept) > 0 || len(node) == 0
	}
	return nil, false
}

// limit cuts lists to maxCollectionSize, and the tree to maxDepth.
func (o options) limit(tree any, depth int) any {
	const tooDeep = "[Depth limit]"
	switch node := tree.(type) {
	case object:
		if o.maxDepth > 0 && depth >= o.maxDepth {
			return tooDeep
		}
		for key, member := range node {
			node[key] = o.limit(member, depth+1)
		}
	case []any:
		if o.maxDepth > 0 && depth >= o.maxDepth {
			return tooDeep
		}
		if o.maxCollectionSize > 0 {
			node = node[:min(len(node), o.maxCollectionSize)]
		}
		for i, member := range node {
			node[i] = o.limit(member, depth+1)
		}
		return node
	}
	return tree
}

func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // The operations give only what JSON can say.
	}
	return text
}

// encode writes as it goes, where encoding/json would gather the whole text. A failure to write stays with out.
func encode(out *bufio.Writer, tree any) {
	switch node := tree.(type) {
	case json.RawMessage:
		_, _ = out.Write(node)
	case []any:
		encodeList(out, len(node), func(i int) any { return node[i] })
	case object:
		_ = out.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(node)) {
			if i > 0 {
				_ = out.WriteByte(',')
			}
			_, _ = out.Write(append(marshal(key), ':'))
			encode(out, node[key])
		}
		_ = out.WriteByte('}')
	default:
		_, _ = out.Write(marshal(node))
	}
}

func encodeList(out *bufio.Writer, length int, item func(i int) any) {
	_ = out.WriteByte('[')
	for i := range length {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		encode(out, item(i))
	}
	_ = out.WriteByte(']')
}
