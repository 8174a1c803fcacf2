package bridge

import (
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/compressed"
)

// layered puts what the bridge asks for between a stream and the handler that accept makes.
func (a *attempt) layered(accept supervision.Acceptor) supervision.Acceptor {
	if a.bridge.Compress && !a.target.AMQP {
		return compressed.Wrap(accept)
	}
	return accept
}
