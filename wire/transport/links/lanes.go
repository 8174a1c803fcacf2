package links

import (
	"context"
	"errors"
	"io"
	"net"
)

// On a port that is shared with a [Config.Aside], a connection starts with one of these bytes, ahead of any TLS.
const (
	mainLane  = 0xF1
	asideLane = 0xF2
)

var (
	errAside  = errors.New("the connection was for the port's other use")
	errNoLane = errors.New("the connection is of another protocol")
)

// DialAside connects to the [Config.Aside] at address, with the same TLS as the links have.
func (n *Network) DialAside(ctx context.Context, address string) (net.Conn, error) {
	return n.connect(ctx, address, asideLane)
}

// writeLane closes the socket on an error, as readLane does.
func (n *Network) writeLane(socket net.Conn, lane byte) (err error) {
	if n.config.Aside != nil {
		if _, err = socket.Write([]byte{lane}); err != nil {
			_ = socket.Close() // The cause is err.
		}
	}
	return err
}

func (n *Network) readLane(ctx context.Context, socket net.Conn) (byte, error) {
	if n.config.Aside == nil {
		return mainLane, nil
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	var lane [1]byte
	if _, err := io.ReadFull(socket, lane[:]); err != nil || lane[0] != mainLane && lane[0] != asideLane {
		_ = socket.Close() // Nothing was written.
		return 0, errNoLane
	}
	return lane[0], nil
}
