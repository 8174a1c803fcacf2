//go:build unix

package eventloop

import (
	"errors"
	"net"
	"strings"

	"github.com/troupemq/troupe/supervision"
)

// loops spreads connections over the event loops.
type loops struct{ all []*loop }

func startLoops(config Config) (*loops, error) {
	ls := &loops{}
	for range config.Loops {
		l, err := startLoop(config)
		if err != nil {
			return nil, errors.Join(err, ls.stop())
		}
		ls.all = append(ls.all, l)
	}
	return ls, nil
}

// serve hands socket to the loop with the fewest connections, or else closes it.
func (ls *loops) serve(socket net.Conn, accept supervision.Acceptor) error {
	idlest := ls.all[0]
	for _, l := range ls.all[1:] {
		if l.connCount.Load() < idlest.connCount.Load() {
			idlest = l
		}
	}
	c := &conn{loop: idlest, accept: accept, remote: socket.RemoteAddr().String()}
	// gnet recycles the bytes of an IPv6 zone as a buffer, and the net package
	// shares that string between all sockets of an interface.
	for _, address := range []net.Addr{socket.LocalAddr(), socket.RemoteAddr()} {
		if tcp, ok := address.(*net.TCPAddr); ok && tcp.Zone != "" {
			tcp.Zone = strings.Clone(tcp.Zone)
		}
	}
	_, err := idlest.engine.EnrollContext(socket, c)
	return err
}

func (ls *loops) stop() error {
	var errs []error
	for _, l := range ls.all {
		errs = append(errs, l.stop())
	}
	return errors.Join(errs...)
}
