package ops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/mgmt/textfile"
)

// MaxNesting bounds the JSON of a request.
const MaxNesting = 100

// A Param is one field of an operation's input.
type Param struct {
	Name, Doc string
	// Type is that of the field, less any pointer: a string, bool, int, int64, float64, []string, map[string]any or struct.
	Type reflect.Type
	// A Secret never appears in a log or an answer. A Size may be given as a text such as "1MiB".
	Required, Secret, Size bool
	// Login marks a URL, whose password is as a Secret.
	Login bool
	// Enum, unless empty, lists all that it may be.
	Enum []string

	index []int
}

// MayHoldSecret reports whether a value must be neither repeated nor put in a URL.
func (p Param) MayHoldSecret() bool { return p.Secret || p.Login }

// Args are parameters by name. A value is a json.RawMessage, or a string as it
// would stand in a URL, where a list has commas. JSON's null is no value.
type Args map[string]any

// ParamsOf describes the fields of an operation's input.
func ParamsOf(input reflect.Type) (params []Param) {
	for _, f := range reflect.VisibleFields(input) {
		if f.Anonymous {
			continue
		}
		is := strings.Split(f.Tag.Get("is"), ",")
		p := Param{
			Doc: f.Tag.Get("doc"), Type: f.Type, index: f.Index, Enum: splitList(f.Tag.Get("enum")),
			Required: slices.Contains(is, "required"), Secret: slices.Contains(is, "secret"), Size: slices.Contains(is, "size"),
			Login: slices.Contains(is, "login"),
		}
		if p.Name, _, _ = strings.Cut(f.Tag.Get("json"), ","); p.Type.Kind() == reflect.Pointer {
			p.Type = p.Type.Elem()
		}
		params = append(params, p)
	}
	return params
}

func splitList(text string) []string {
	list := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// ParseArgs reads a JSON object. Nothing at all is an empty one. Its errors repeat no value.
func ParseArgs(data []byte) (Args, error) {
	args := Args{}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 {
		return args, nil
	}
	if err := CheckNesting(data); err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, invalid("the JSON is malformed at byte %d", syntax.Offset)
		}
		return nil, invalid("the parameters must be a JSON object")
	}
	for name, value := range fields {
		args[name] = value
	}
	return args, checkRepeats(data, fields)
}

// checkRepeats takes a well-formed object, and the last value of each of its names.
func checkRepeats(data []byte, last map[string]json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var value json.RawMessage
		if err = decoder.Decode(&value); !bytes.Equal(value, last[name]) {
			return invalid("the parameter %.80q is given twice, with different values", name)
		}
	}
	return nil
}

// CheckNesting refuses JSON that is more than [MaxNesting] deep.
func CheckNesting(data []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			if depth++; depth > MaxNesting {
				return invalid("the JSON is nested more than %d deep", MaxNesting)
			}
		case b == ']' || b == '}':
			depth--
		}
	}
	return nil
}

// Decode returns a value of op.Input. It refuses an unknown parameter, a value of the wrong type, and a missing one.
func (op *Operation) Decode(args Args) (any, error) {
	input := reflect.New(op.Input).Elem()
	for _, name := range slices.Sorted(maps.Keys(args)) {
		p := op.Param(name)
		if p == nil {
			return nil, op.unknown(name)
		}
		raw, isJSON := args[name].(json.RawMessage)
		if isJSON && string(raw) == "null" {
			continue
		}
		value := reflect.New(p.Type)
		if err := p.decode(args[name], value); err != nil {
			return nil, err
		}
		if to := input.FieldByIndex(p.index); to.Kind() == reflect.Pointer {
			to.Set(value)
		} else {
			to.Set(value.Elem())
		}
		// Zero stands for the default in Go, but nobody who writes it means that.
		if name == "limit" && value.Elem().IsZero() {
			return nil, errLimit(0)
		}
	}
	return input.Interface(), op.check(input)
}

func (op *Operation) unknown(name string) error {
	var names []string
	for _, p := range op.Params {
		names = append(names, p.Name)
	}
	if nearest := textfile.Nearest(name, names); nearest != "" {
		return invalid("unknown parameter %.80q; did you mean %q?", name, nearest)
	}
	return invalid("unknown parameter %.80q; %s takes %s", name, op.Name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (p *Param) decode(arg any, to reflect.Value) error {
	text, isText := arg.(string)
	if raw, isJSON := arg.(json.RawMessage); isJSON {
		if isText = p.Size && json.Unmarshal(raw, &text) == nil; !isText {
			return p.decodeJSON(raw, to)
		}
	}
	switch {
	case !isText:
		return p.mistyped()
	case p.Size && text != "0":
		size, err := textfile.ParseSize(text)
		if err != nil {
			return invalid("%s: %v", p.Name, err)
		}
		to.Elem().SetInt(size)
	case p.Type.Kind() == reflect.String:
		to.Elem().SetString(text)
	case p.Type.Kind() == reflect.Slice && !strings.HasPrefix(text, "["):
		to.Elem().Set(reflect.ValueOf(splitList(text)))
	case text == "null":
		return p.mistyped()
	default:
		return p.decodeJSON([]byte(text), to)
	}
	return nil
}

func (p *Param) decodeJSON(raw []byte, to reflect.Value) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if p.Type.Kind() == reflect.Map {
		decoder.UseNumber() // An integer stays one, with every digit.
	}
	err := decoder.Decode(to.Interface())
	if err == nil && !decoder.More() {
		return nil
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return invalid("%s.%s has a value of the wrong type", p.Name, mistyped.Field)
	}
	if err != nil && strings.HasPrefix(err.Error(), "json: unknown field") {
		return invalid("%s: %.120s", p.Name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return p.mistyped()
}

func (p *Param) mistyped() error {
	kinds := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number",
		reflect.Float64: "a number", reflect.Slice: "a list of strings", reflect.Struct: "an object", reflect.Map: "an object",
	}
	return invalid("%s must be %s", p.Name, kinds[p.Type.Kind()])
}

// check is what holds of every input, however it came.
func (op *Operation) check(input reflect.Value) error {
	for _, p := range op.Params {
		value := input.FieldByIndex(p.index)
		switch plain := reflect.Indirect(value); {
		case value.IsZero() && p.Required:
			return invalid("%s is required", p.Name)
		case value.IsZero():
		case len(p.Enum) > 0 && !slices.Contains(p.Enum, plain.String()):
			return invalid("%s must be %s, not %.40q", p.Name, strings.Join(p.Enum, " or "), plain.String())
		case plain.CanFloat() && (math.IsNaN(plain.Float()) || math.IsInf(plain.Float(), 0)):
			return p.mistyped()
		}
	}
	return nil
}

// Args is the inverse of [Operation.Decode], in JSON. It leaves out what is zero.
func (op *Operation) Args(input any) (Args, error) {
	args := Args{}
	for _, p := range op.Params {
		value := reflect.ValueOf(input).FieldByIndex(p.index)
		if value.IsZero() {
			continue
		}
		if plain := reflect.Indirect(value); plain.Kind() == reflect.Slice && plain.IsNil() {
			value = reflect.ValueOf([]string{})
		}
		raw := plainJSON(value.Interface())
		if raw == "" {
			return nil, p.mistyped()
		}
		args[p.Name] = json.RawMessage(raw)
	}
	return args, nil
}

// describe is an input for the log.
func (op *Operation) describe(input any) string {
	const maxBytes = 2048
	args, _ := op.Args(input)
	for _, p := range op.Params {
		if p.Secret && args[p.Name] != nil {
			args[p.Name] = "(hidden)"
		} else if value := reflect.Indirect(reflect.ValueOf(input).FieldByIndex(p.index)); value.Kind() == reflect.String && value.Len() > 0 && (p.Login || isURL(value.String())) {
			args[p.Name] = auditedURL(value.String())
		}
	}
	text := plainJSON(args)
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "... (" + strconv.Itoa(len(text)) + " bytes)"
	}
	return text
}
