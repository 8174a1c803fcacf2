package clientcore

import "errors"

// The errors that arise in the client. All others wrap a fault.Code.
var (
	// ErrClosed follows the application's own Close.
	ErrClosed = errors.New("use of a closed connection, producer or subscription")
	// ErrConnectionLost wraps the cause, if one is known.
	ErrConnectionLost = errors.New("connection lost")
	// ErrBrowseEnded ends the receives that follow a browser's last delivery.
	ErrBrowseEnded = errors.New("no more messages to browse")
	// ErrDiscarded ends the reads of a body whose rest has been given up.
	ErrDiscarded = errors.New("the rest of the body was discarded, by closing it or acknowledging its message")
)

var errNotReady = errors.New("the handshake has not finished")
