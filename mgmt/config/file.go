package config

import (
	"fmt"

	"github.com/troupemq/troupe/mgmt/textfile"
)

const maxFileBytes = 1 << 20

func (c *Config) readFile(path string, env Environment) error {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := c.applyYAML(text, env); err != nil {
		return fmt.Errorf("%s:%w", path, err)
	}
	return nil
}

// applyYAML returns errors that start with a line number.
func (c *Config) applyYAML(text string, env Environment) error {
	root, err := parseYAML(text, env)
	if err != nil {
		return err
	}
	fields := make([]field, 0, len(options)+1)
	for _, option := range options {
		fields = append(fields, field{option.key(), func(value *node) error { return c.readOption(&option, value) }})
	}
	return readFields(root, append(fields, field{"settings", c.readSettings}))
}

func (c *Config) readOption(option *option, value *node) error {
	items := []*node{value}
	if option.kind == list {
		option.clear(c)
		if value.kind == sequence && len(value.items) > 0 {
			items = value.items
		} else if value.kind == sequence {
			return value.errorf("%s: the list is empty; give a value, or leave the key out", option.key())
		}
	}
	for _, item := range items {
		add := textField(option.key(), func(text string) error { return option.add(c, option.split(text)) })
		if err := add.read(item); err != nil {
			return err
		}
	}
	return nil
}
