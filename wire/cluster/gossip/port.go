package gossip

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/troupemq/troupe/wire/transport/links"
)

const (
	// maxDatagramBytes is more than memberlist sends, and maxStreamBytes more than its list of the largest cluster.
	maxDatagramBytes = 2 << 10
	maxStreamBytes   = 1 << 20
	maxStreams       = 32
	streamPatience   = 4 * time.Second
	bindTries        = 20

	// Memberlist starts an encrypted stream with sealedStream and a length, and all that it encrypts with
	// sealVersion. That byte is not authenticated, and would let a stranger choose an older way to decode.
	sealedStream = 10
	sealVersion  = 1
)

// A port is a [memberlist.Transport].
type port struct {
	tcp        net.Listener
	udp        *net.UDPConn
	network    *links.Network
	advertised netip.AddrPort
	datagrams  chan *memberlist.Packet
	streams    chan net.Conn
	// open has a token for each stream that memberlist is reading.
	open chan struct{}
	// bound ends at unbind.
	bound context.Context
	end   context.CancelFunc
}

// bind looks for a port that is free for both protocols, if it may pick one.
func bind(address string) (_ *port, err error) {
	p := &port{datagrams: make(chan *memberlist.Packet), streams: make(chan net.Conn), open: make(chan struct{}, maxStreams)}
	_, number, _ := net.SplitHostPort(address)
	for range bindTries {
		if p.tcp, err = net.Listen("tcp", address); err != nil {
			break
		}
		if p.udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(p.tcp.Addr().(*net.TCPAddr).AddrPort())); err == nil {
			p.bound, p.end = context.WithCancel(context.Background())
			return p, nil
		}
		if _ = p.tcp.Close(); number != "0" {
			break
		}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // The rest would repeat the address.
	}
	return nil, fmt.Errorf("cannot listen for the cluster's members on %s: %w", address, err)
}

func (p *port) unbind() {
	p.end()
	_, _ = p.tcp.Close(), p.udp.Close() // The first may have been closed already, and neither holds anything.
}

func (p *port) readDatagrams() {
	buffer := make([]byte, maxDatagramBytes+1)
	for p.bound.Err() == nil {
		size, from, err := p.udp.ReadFromUDP(buffer)
		if err != nil || size == 0 || size > maxDatagramBytes || buffer[0] != sealVersion {
			continue
		}
		select {
		case p.datagrams <- &memberlist.Packet{Buf: bytes.Clone(buffer[:size]), From: from, Timestamp: time.Now()}:
		case <-p.bound.Done():
		}
	}
}

// takeStream lends memberlist a socket that starts as one of its own would.
func (p *port) takeStream(ctx context.Context, socket net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now()) })()
	head := make([]byte, 6)
	if _, err := io.ReadFull(socket, head); err != nil || head[0] != sealedStream || binary.BigEndian.Uint32(head[1:]) > maxStreamBytes || head[5] != sealVersion {
		return
	}
	select {
	case p.open <- struct{}{}:
		defer func() { <-p.open }()
	default:
		return
	}
	returned := make(chan struct{})
	select {
	case p.streams <- lent{socket, io.MultiReader(bytes.NewReader(head), socket), sync.OnceFunc(func() { close(returned) })}:
	case <-ctx.Done():
	}
	select {
	case <-returned:
	case <-ctx.Done():
	}
}

// A heldListener accepts nothing before released is closed.
type heldListener struct {
	net.Listener
	released <-chan struct{}
}

func (l heldListener) Accept() (net.Conn, error) {
	<-l.released
	return l.Listener.Accept()
}

type lent struct {
	net.Conn
	reader io.Reader
	done   func()
}

func (l lent) Read(into []byte) (int, error) { return l.reader.Read(into) }

func (l lent) Close() error {
	l.done()
	return nil
}

func (p *port) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return p.advertised.Addr().AsSlice(), int(p.advertised.Port()), nil
}

func (p *port) WriteTo(datagram []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		_, err = p.udp.WriteToUDPAddrPort(datagram, to)
	}
	return time.Now(), err
}

// DialTimeout returns a socket that does not outlast the port.
func (p *port) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(p.bound, timeout)
	defer cancel()
	socket, err := p.network.DialAside(ctx, address)
	if err != nil {
		return nil, err
	}
	detach := context.AfterFunc(p.bound, func() { _ = socket.Close() })
	return lent{socket, io.LimitReader(socket, maxStreamBytes), func() {
		detach()
		_ = socket.Close() // All that matters has been answered.
	}}, nil
}

func (p *port) PacketCh() <-chan *memberlist.Packet { return p.datagrams }
func (p *port) StreamCh() <-chan net.Conn           { return p.streams }
func (p *port) Shutdown() error                     { return nil }
