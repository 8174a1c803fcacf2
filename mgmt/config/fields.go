package config

import (
	"slices"
	"strings"

	"github.com/troupemq/troupe/mgmt/textfile"
)

// A field is a key that a mapping may have.
type field struct {
	key  string
	read func(value *node) error
}

// textField is a field with a single value.
func textField(key string, set func(text string) error) field {
	return field{key, func(value *node) error {
		if value.kind != scalar {
			return value.errorf("%s: expected a single value, found %s", key, value.kind)
		}
		if err := set(strings.TrimSpace(value.text)); err != nil {
			return value.errorf("%s: %w", key, err)
		}
		return nil
	}}
}

// parsedField stores what parse makes of a single value.
func parsedField[T any](key string, value *T, parse func(text string) (T, error)) field {
	return textField(key, func(text string) (err error) {
		*value, err = parse(text)
		return err
	})
}

// readFields hands each value of a mapping to its field, and refuses other keys.
func readFields(value *node, fields []field) error {
	if value.kind != mapping && !value.empty() {
		return value.errorf(`expected lines of "key: value", found %s`, value.kind)
	}
	for _, entry := range value.entries {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == entry.name() })
		if i < 0 {
			return unknownKey(entry, fields)
		}
		if err := fields[i].read(entry.value); err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(entry entry, fields []field) error {
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.key
	}
	if nearest := textfile.Nearest(entry.name(), keys); nearest != "" {
		return entry.key.errorf("unknown key %.64q; did you mean %q?", entry.key.text, nearest)
	}
	return entry.key.errorf("unknown key %.64q; the keys here are %s", entry.key.text, strings.Join(keys, ", "))
}
