package native

// Confirming reports whether the peer is owed the outcome of a send.
func (c *conn) Confirming() bool {
	for l := range c.links.All() {
		if p := l.producer; p != nil && !l.closing && p.confirmed < p.sent {
			return true
		}
	}
	return false
}
