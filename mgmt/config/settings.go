package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

// These are as in package admin.
const (
	Unlimited = admin.Unlimited
	None      = admin.None
)

// A Setting applies to the destinations whose names fit its Match.
type Setting = admin.Setting

func settingFields(setting *Setting) []field {
	return append([]field{
		matchField(&setting.Match),
		limitField("max_size", &setting.MaxSize, ParseSize),
		limitField("max_messages", &setting.MaxMessages, parseCount),
		textField("when_full", func(text string) (err error) {
			setting.WhenFull, err = parseChoice(text, string(actors.Block), string(actors.Fail), string(actors.DropOldest), string(actors.DropNewest))
			return err
		}),
		exactField("expiry_address", func(text string) error {
			if text == "" {
				return fmt.Errorf("the value is empty; name a queue, or write %q to drop expired messages", actors.NoAddress)
			}
			setting.ExpiryAddress = text
			return actors.Setting{Match: "#", ExpiryAddress: text}.Check()
		}),
		switchField("last_value", &setting.LastValue),
		switchField("auto_create", &setting.AutoCreate),
		parsedField("auto_delete_after", &setting.AutoDeleteAfter, parseLifetime),
		switchField("clustered", &setting.Clustered),
		parsedField("alert_depth", &setting.AlertDepth, parseCountOrNone),
		parsedField("alert_age", &setting.AlertAge, parseTimeOrNone),
		switchField("trace", &setting.Trace),
		switchField("trace_log", &setting.TraceLog),
		exactField("trace_log_filter", func(text string) error {
			setting.TraceLogFilter = text
			return actors.Setting{Match: "#", TraceLogFilter: text}.Check()
		}),
	}, redeliveryFields(setting)...)
}

func parseCountOrNone(text string) (int64, error) {
	if text == "0" || strings.EqualFold(text, "none") {
		return None, nil
	}
	count, err := parseCount(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or 0 for none", err)
	}
	return count, nil
}

func matchField(match *string) field {
	return exactField("match", func(text string) error {
		if *match = text; text == "" {
			return fmt.Errorf("the pattern is empty; if it starts with #, write it in quotes: %q", "#")
		}
		return actors.CheckPattern(text)
	})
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

func switchField(key string, value **bool) field {
	return textField(key, func(text string) error {
		on, err := parseBool(text)
		*value = &on
		return err
	})
}

func parseLifetime(text string) (time.Duration, error) {
	if strings.EqualFold(text, "never") {
		return Unlimited, nil
	}
	lifetime, err := time.ParseDuration(text)
	if err != nil || lifetime <= 0 {
		return 0, fmt.Errorf("%.40q is not a time above 0; write a number and ms, s, m or h, such as 90s or 48h, or never", text)
	}
	return lifetime, nil
}
