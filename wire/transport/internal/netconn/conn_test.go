package netconn

import (
	"context"
	"net"
	"testing"

	"github.com/troupemq/troupe/supervision"
)

// closeOnly panics on any call but Closed.
type closeOnly struct {
	supervision.Handler
	cause chan error
}

func (h closeOnly) Closed(cause error) { h.cause <- cause }

func TestAbortCancelsADialInProgress(t *testing.T) {
	handler := closeOnly{cause: make(chan error)}
	c := newConn("unanswering", func(supervision.Stream) supervision.Handler { return handler })
	dialing := make(chan struct{})
	new(Group).start(c, func(ctx context.Context) (net.Conn, error) {
		close(dialing)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	<-dialing
	c.Abort()
	if cause := <-handler.cause; cause != nil {
		t.Errorf("closed with the cause %v", cause)
	}
}
