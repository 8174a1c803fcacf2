package config

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
)

func TestSettingsForRedelivery(t *testing.T) {
	want := defaults()
	want.Settings = []Setting{{
		Match: "a", MaxDeliveries: 3, DeadLetterAddress: "dead", RedeliveryDelay: time.Second, RedeliveryMultiplier: 1.5,
		MaxRedeliveryDelay: time.Minute, RedeliveryJitter: 0.2, DuplicateWindow: 500, AckTimeout: time.Hour, WhenAckOverdue: "disconnect",
	}}
	wantConfig(t, want, nil, "--config", writeFile(t, `settings:
- {match: a, max_deliveries: 3, dead_letter_address: dead, redelivery_delay: 1s, redelivery_multiplier: 1.5,
   max_redelivery_delay: 1m, redelivery_jitter: 0.2, duplicate_window: 500, ack_timeout: 1h, when_ack_overdue: Disconnect}
`))
}

func TestNothingWrittenOutIsNotTheDefault(t *testing.T) {
	want := defaults()
	want.TransactionTimeout = None
	want.Settings = []Setting{{
		Match: "a", MaxDeliveries: Unlimited, RedeliveryDelay: None, MaxRedeliveryDelay: Unlimited, RedeliveryJitter: None, DuplicateWindow: None, AckTimeout: None,
	}}
	for _, v := range []variables{
		{"TIME": "0", "NUMBER": "0", "LIMIT": "unlimited"}, {"TIME": "0ms", "NUMBER": "00", "LIMIT": "-1"}, {"TIME": "none", "NUMBER": "None", "LIMIT": "Unlimited"},
	} {
		wantConfig(t, want, v, "--transaction-timeout", v["TIME"], "--config", writeFile(t, `settings:
- {match: a, max_deliveries: ${LIMIT}, redelivery_delay: ${TIME}, max_redelivery_delay: ${LIMIT},
   redelivery_jitter: ${NUMBER}, duplicate_window: ${NUMBER}, ack_timeout: ${TIME}}
`))
	}
}

func TestMistakesInRedeliverySettings(t *testing.T) {
	for _, c := range []struct{ key, values, want string }{
		{"max_deliveries", "0 65536 -2 1.5 none", "from 1 to 65535, or unlimited"},
		{"dead_letter_address", `a.* "-" topic://a ` + actors.TemporaryPrefix + "a", "bare name of a queue"},
		{"dead_letter_address", `""`, "empty"},
		{"redelivery_delay", "5 -1 -1ns unlimited", "0 for none"},
		{"redelivery_multiplier", "0 0.5 -1 1001 NaN Inf 1,5", "from 1 to 1000"},
		{"max_redelivery_delay", "0 0s -1ns 5", "redelivery_delay: 0"},
		{"redelivery_jitter", "-1 1.1 20% NaN", "from 0 to 1"},
		{"duplicate_window", "-1 unlimited 1000001 1h", "up to 1000000"},
		{"ack_timeout", "30 -1s", "0 for none"},
		{"when_ack_overdue", "kill", "report, disconnect"},
	} {
		for value := range strings.FieldsSeq(c.values) {
			_, err := load(nil, "--config", writeFile(t, "settings:\n- match: a\n  "+c.key+": "+value))
			wantError(t, err, ":3: "+c.key+": ")
			wantError(t, err, c.want)
		}
	}
}
