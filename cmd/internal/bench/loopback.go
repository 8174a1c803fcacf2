package bench

import (
	"bufio"
	"context"
	"io"
	"net"
	"time"
)

const hopBufferBytes = 256 << 10

// measureLoopback streams bodies over one TCP connection for half of the time,
// and for the other half sends one at a time there and back.
func measureLoopback(ctx context.Context, options Options) (result Result, err error) {
	until := options.limit(limit{time: defaultTime})
	until.time /= 2
	result.SizeBytes = options.SizeBytes
	began := time.Now()
	err = overLoopback(ctx, func(conn net.Conn) error {
		out, body := bufio.NewWriterSize(conn, hopBufferBytes), make([]byte, options.SizeBytes)
		// The clock would cost more than a message.
		for elapsed := time.Duration(0); result.Messages == 0 || !until.reached(result.Messages, elapsed); result.Messages++ {
			if _, err := out.Write(body); err != nil {
				return err
			}
			if out.Available() < len(body) || len(body) >= hopBufferBytes {
				elapsed = time.Since(began)
			}
		}
		return out.Flush()
	}, func(conn net.Conn) error {
		return readBodies(bufio.NewReaderSize(conn, hopBufferBytes), io.Discard, options.SizeBytes)
	})
	if err != nil {
		return result, err
	}
	elapsed := time.Since(began)
	result.Seconds, result.MessagesPerS = figure(elapsed.Seconds(), 2), rate(result.Messages, elapsed)

	err = overLoopback(ctx, func(conn net.Conn) error {
		body := make([]byte, options.SizeBytes)
		trips, err := timeWrites(ctx, func(uint64) error {
			if _, err := conn.Write(body); err != nil {
				return err
			}
			_, err := io.ReadFull(conn, body)
			return err
		}, until, func(uint64) {})
		result.RoundTripP50US, result.RoundTripP99US = trips.WriteP50US, trips.WriteP99US
		return err
	}, func(conn net.Conn) error { return readBodies(conn, conn, options.SizeBytes) })
	return result, err
}

// readBodies passes on one whole body at a time, until the end of the stream.
func readBodies(from io.Reader, to io.Writer, sizeBytes int) error {
	for body := make([]byte, sizeBytes); ; {
		if _, err := io.ReadFull(from, body); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := to.Write(body); err != nil {
			return err
		}
	}
}

// overLoopback runs the two ends of a connection, and closes each when its function returns.
func overLoopback(ctx context.Context, near, far func(net.Conn) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer dialed.Close()
	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	end := func(conn net.Conn, work func(net.Conn) error) func(context.Context) error {
		return func(ctx context.Context) error {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			return work(conn)
		}
	}
	return together(ctx, end(dialed, near), end(accepted, far))
}
