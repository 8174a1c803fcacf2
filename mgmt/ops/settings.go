package ops

import (
	"fmt"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

var settings = kind[actors.Setting]{
	"setting", func(d *actors.Defined) *[]actors.Setting { return &d.Settings }, func(s actors.Setting) string { return s.Match },
	func(s actors.Setting) any { return describeSetting(s) },
}

// CoreSetting converts, and checks nothing.
func CoreSetting(s admin.Setting) actors.Setting {
	return actors.Setting{
		Match: s.Match, MaxSizeBytes: s.MaxSize, MaxMessages: s.MaxMessages, WhenFull: actors.WhenFull(s.WhenFull),
		ExpiryAddress: s.ExpiryAddress, LastValue: unshared(s.LastValue), AutoCreate: unshared(s.AutoCreate), AutoDeleteAfter: s.AutoDeleteAfter,
		MaxDeliveries: s.MaxDeliveries, DeadLetterAddress: s.DeadLetterAddress, Clustered: unshared(s.Clustered),
		RedeliveryDelay: s.RedeliveryDelay, RedeliveryMultiplier: s.RedeliveryMultiplier,
		MaxRedeliveryDelay: s.MaxRedeliveryDelay, RedeliveryJitter: s.RedeliveryJitter,
		DuplicateWindow: s.DuplicateWindow, AckTimeout: s.AckTimeout, WhenAckOverdue: actors.WhenAckOverdue(s.WhenAckOverdue),
		AlertDepth: s.AlertDepth, AlertAge: s.AlertAge, Trace: unshared(s.Trace), TraceLog: unshared(s.TraceLog), TraceLogFilter: s.TraceLogFilter,
	}
}

func describeSetting(s actors.Setting) admin.Setting {
	return admin.Setting{
		Match: s.Match, MaxSize: s.MaxSizeBytes, MaxMessages: s.MaxMessages, WhenFull: string(s.WhenFull),
		ExpiryAddress: s.ExpiryAddress, LastValue: unshared(s.LastValue), AutoCreate: unshared(s.AutoCreate), AutoDeleteAfter: s.AutoDeleteAfter,
		MaxDeliveries: s.MaxDeliveries, DeadLetterAddress: s.DeadLetterAddress, Clustered: unshared(s.Clustered),
		RedeliveryDelay: s.RedeliveryDelay, RedeliveryMultiplier: s.RedeliveryMultiplier,
		MaxRedeliveryDelay: s.MaxRedeliveryDelay, RedeliveryJitter: s.RedeliveryJitter,
		DuplicateWindow: s.DuplicateWindow, AckTimeout: s.AckTimeout, WhenAckOverdue: string(s.WhenAckOverdue),
		AlertDepth: s.AlertDepth, AlertAge: s.AlertAge, Trace: unshared(s.Trace), TraceLog: unshared(s.TraceLog), TraceLogFilter: s.TraceLogFilter,
	}
}

func unshared(b *bool) *bool {
	if b == nil {
		return nil
	}
	return new(*b)
}

func checkedSetting(in admin.Setting) (actors.Setting, error) {
	s := CoreSetting(in)
	if err := s.Check(); err != nil {
		return s, fmt.Errorf("settings for %.80q: %w", in.Match, err)
	}
	return s, nil
}
