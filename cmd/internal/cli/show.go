package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

// These say how a number reads.
type (
	byteCount  int64
	unixMillis int64
)

// cell is a value for people, on one line and never empty.
func cell(value any) string {
	var text string
	switch v := value.(type) {
	case nil:
	case bool:
		text = map[bool]string{true: "yes", false: "no"}[v]
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	case byteCount:
		if text = "unlimited"; v >= 0 {
			text = words.Size(int64(v))
		}
	case unixMillis:
		if v != 0 {
			return cell(time.UnixMilli(int64(v)))
		}
	case time.Time:
		if !v.IsZero() {
			text = v.UTC().Format(time.RFC3339)
		}
	case []string:
		text = strings.Join(v, ", ")
	case map[string]any:
		text = strings.Join(pairs(v), " ")
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = cell(item)
		}
		text = strings.Join(items, ", ")
	default:
		text = fmt.Sprint(v)
	}
	return cmp.Or(printable(text), "-")
}

func pairs(values map[string]any) (list []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, fmt.Sprintf("%s=%v", key, values[key]))
	}
	return list
}

type field struct {
	name  string
	value any
	// absent says that JSON would leave it out.
	absent bool
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

var millisFields = []string{"timestamp", "expiration", "scheduled", "deadLettered"}

func fieldsOf(record reflect.Value) (fields []field) {
	for _, f := range reflect.VisibleFields(record.Type()) {
		if f.Anonymous {
			continue
		}
		value := record.FieldByIndex(f.Index)
		one := field{name: jsonName(f), absent: value.IsZero() && strings.Contains(f.Tag.Get("json"), ",")}
		switch value = reflect.Indirect(value); {
		case !value.IsValid():
		case value.CanInt() && (strings.HasSuffix(one.name, "Bytes") || one.name == "size" || f.Tag.Get("is") == "size"):
			one.value = byteCount(value.Int())
		case value.CanInt() && slices.Contains(millisFields, one.name):
			one.value = unixMillis(value.Int())
		case value.CanInt() && strings.HasPrefix(one.name, "max") && value.Int() == admin.Unlimited:
			one.value = "unlimited"
		default:
			one.value = value.Interface()
		}
		fields = append(fields, one)
	}
	return fields
}

// show is the output of an operation that changes nothing, for people.
func show(output reflect.Value, onTerminal bool) string {
	switch v := output.Interface().(type) {
	case admin.Text:
		if onTerminal {
			return printableLines(v.Text)
		}
		return v.Text
	case admin.Server:
		for key, value := range v.Config {
			v.Config[key] = withUnit(key, value)
		}
	case admin.DeadLetters:
		return showDeadLetters(v)
	case admin.RetryPreview:
		return showPreview(v)
	case admin.Diagnosis:
		return showDiagnosis(v)
	case admin.Trace:
		return showTrace(v)
	case admin.Overview:
		return showOverview(v)
	case admin.Usage:
		return showUsage(v)
	case admin.Replicas:
		return showReplicas(v)
	case admin.Cluster:
		return showCluster(v)
	case admin.Events:
		return showEvents(v.Events)
	case admin.Count:
		return fmt.Sprintln(v.Count)
	case admin.WholeMessage:
		notes := labelled(label{"in base64", v.BodyEncoding == "base64"}, label{"cut short by --body-limit", v.BodyTruncated})
		if notes != "" {
			notes = " (" + strings.ReplaceAll(notes, ",", ", ") + ")"
		}
		fields := append(fieldsOf(reflect.ValueOf(v.Message)), field{name: "bodySize", value: byteCount(v.BodySize)})
		return showFields(fields, "") + "body" + notes + ":\n" + strings.TrimSuffix(printableLines(v.Body), "\n") + "\n"
	}
	return showFields(fieldsOf(output), "")
}

// withUnit is for the configuration, whose numbers are bytes and nanoseconds that only their names tell apart.
func withUnit(key string, value any) any {
	text, _ := value.(json.Number)
	switch number, err := text.Int64(); {
	case err != nil || number <= 0:
	case strings.HasSuffix(key, "Timeout"):
		return time.Duration(number)
	case slices.Contains([]string{"maxMessageSize", "memoryLimit", "minFreeDisk", "traceSize", "traceLogSize"}, key):
		return byteCount(number)
	}
	return value
}

// showFields has a line for each name and value, and after those whatever has parts of its own.
func showFields(fields []field, indent string) string {
	var lines, parts strings.Builder
	width := 0
	for _, f := range fields {
		width = max(width, min(runewidth.StringWidth(printable(f.name)), maxColumnWidth))
	}
	for _, f := range fields {
		if f.absent {
			continue
		}
		if inner := showParts(f.value, indent+"  "); inner != "" {
			parts.WriteString(indent + printable(f.name) + ":\n" + inner)
			continue
		}
		if list := reflect.ValueOf(f.value); list.Kind() == reflect.Slice && list.Len() == 0 {
			f.value = nil
		}
		lines.WriteString(indent + runewidth.FillRight(printable(f.name), width) + "  " + cell(f.value) + "\n")
	}
	return lines.String() + parts.String()
}

// showParts is empty for a value that fits a cell.
func showParts(value any, indent string) (text string) {
	if values, isMap := value.(map[string]any); isMap {
		var fields []field
		for _, key := range slices.Sorted(maps.Keys(values)) {
			one := field{name: key, value: values[key]}
			if truth, isBool := one.value.(bool); isBool { // As a filter or a file has it.
				one.value = strconv.FormatBool(truth)
			}
			fields = append(fields, one)
		}
		return showFields(fields, indent)
	}
	if sessions, areSessions := value.([]admin.Session); areSessions {
		for _, s := range sessions {
			text += showFields(fieldsOf(reflect.ValueOf(s)), indent)
		}
		return text
	}
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || list.Len() == 0 || list.Type().Elem().Kind() != reflect.Struct {
		return ""
	}
	t := newTable(list.Type().Elem())
	for i := range list.Len() {
		t.add(list.Index(i))
	}
	return t.take(indent)
}
