package config

import (
	"fmt"
	"strings"

	"github.com/troupemq/troupe/actors"
)

// Unlimited lifts a limit that a less specific [Setting] makes.
const Unlimited = -1

// A Setting limits the destinations whose names fit Match.
// A limit of 0 is not set here.
type Setting struct {
	Match                     string
	MaxSizeBytes, MaxMessages int64
}

func (c *Config) readSettings(value *node) error {
	if value.kind != sequence && !value.empty() {
		return value.errorf(`settings: expected a list; start each setting with "- match:"`)
	}
	lines := map[string]int{}
	for _, item := range value.items {
		setting, err := readSetting(item)
		if err != nil {
			return err
		}
		if line, seen := lines[setting.Match]; seen {
			return item.errorf("match %q is already on line %d; join the two settings", setting.Match, line)
		}
		lines[setting.Match] = item.line
		c.Settings = append(c.Settings, setting)
	}
	return nil
}

func readSetting(item *node) (Setting, error) {
	var setting Setting
	err := readFields(item, []field{
		textField("match", func(text string) error {
			if text == "" {
				return fmt.Errorf("the pattern is empty; if it starts with #, write it in quotes: %q", "#")
			}
			setting.Match = text
			return actors.CheckPattern(text)
		}),
		limitField("max_size", &setting.MaxSizeBytes, ParseSize),
		limitField("max_messages", &setting.MaxMessages, parseCount),
		textField("when_full", func(text string) error {
			_, err := parseChoice(text, "block")
			return err
		}),
	})
	if err == nil && setting.Match == "" {
		err = item.errorf(`the setting has no match; add one, such as match: "orders.#"`)
	}
	return setting, err
}

func limitField(key string, limit *int64, parse func(string) (int64, error)) field {
	return textField(key, func(text string) (err error) {
		if text == "-1" || strings.EqualFold(text, "unlimited") {
			*limit = Unlimited
		} else if *limit, err = parse(text); err != nil {
			return fmt.Errorf("%w, or unlimited", err)
		}
		return nil
	})
}
