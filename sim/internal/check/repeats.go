package check

// Histories is how many addresses have had duplicate keys or resending producers, which they remember on disk.
func (l *Ledger) Histories() int {
	addresses := map[string]bool{}
	for _, m := range l.sent {
		if m.remembered() {
			addresses[m.producer.address] = true
		}
	}
	return len(addresses)
}

func (m *Message) remembered() bool {
	return m.producer.resends || m.Properties[DuplicateProperty] != nil
}

// mayRepeat reports whether the broker may have forgotten m by the time that it was sent again.
func (l *Ledger) mayRepeat(m *Message) bool {
	return m.remembered() && (l.deletions > 0 || !m.Durable && m.run != l.run ||
		l.anySetting(m.producer.address, func(limit Limit) bool { return limit.DuplicateWindow != 0 }))
}
