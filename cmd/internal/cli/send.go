package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/textfile"
	"github.com/troupemq/troupe/wire/client"
)

const sendWindowMessages = 4096

type sender struct {
	url, destination string
	count            int64
	rate             float64
	message          client.Message // all but the body

	conn      *client.Conn
	producer  *client.Producer
	confirmed int64
}

// bodies yields one body at a time, valid until the next call, and then io.EOF.
type bodies func() ([]byte, error)

func sendCommand() *cobra.Command {
	s := &sender{}
	var properties []string
	var priority int
	cmd := &cobra.Command{
		Use: "send DEST [BODY]", Short: "Send a message, or each line of standard input", Args: arguments(1, "DEST"),
		Long: `Send BODY, or else each line of standard input, to a queue (orders) or a topic
(topic://prices). The status is 0 only when the broker has confirmed every message.`,
		Example: `  troupe send orders < orders.txt
  troupe send topic://prices.eu 1.09 --property venue=paris --property lot=100`,
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			s.message.Properties, err = parseProperties(properties)
			s.message.Priority = client.PriorityOf(priority)
			return cmp.Or(err, checkURL(cmd, s.url), checkAboveZero(cmd, "count", s.count), checkAboveZero(cmd, "rate", s.rate),
				checkPriority(priority), checkWait("ttl", s.message.TTL), checkWait("delay", s.message.Delay))
		},
		RunE: action(func(cmd *cobra.Command, args []string) error {
			s.destination = args[0]
			ctx := interruptible(cmd.Context())
			conn, err := connect(ctx, s.url)
			if err != nil {
				return err
			}
			defer conn.Close() // The receipts have said what is in doubt.
			s.conn = conn
			next := textfile.NewLineReader(cmd.InOrStdin(), conn.MaxMessageSize()).Next
			if len(args) > 1 {
				body := []byte(args[1])
				next, s.count = func() ([]byte, error) { return body, nil }, max(s.count, 1)
			}
			return s.run(ctx, next)
		}),
	}
	addURLFlag(cmd, &s.url)
	flags := cmd.Flags()
	flags.Int64Var(&s.count, "count", 0, "send BODY `N` times, or stop after N lines")
	flags.StringArrayVar(&properties, "property", nil, "add the property `K=V`, a number or boolean if JSON would read one; K:string=V forces text; repeatable")
	flags.IntVar(&priority, "priority", actors.DefaultPriority, "deliver before messages of a lower priority; `N` is from 0 to 9")
	flags.DurationVar(&s.message.TTL, "ttl", 0, "expire each message this `DURATION` after the broker admits it, such as 30s or 24h")
	flags.DurationVar(&s.message.Delay, "delay", 0, "hold each message back for this `DURATION`")
	flags.BoolVar(&s.message.Transient, "transient", false, "keep the messages off the disk; they do not survive the broker")
	flags.Float64Var(&s.rate, "rate", 0, "send at most `N` messages a second")
	return cmd
}

func checkPriority(level int) error {
	if level < 0 || level > actors.MaxPriority {
		return fmt.Errorf("--priority is %d; give one from 0 to %d", level, actors.MaxPriority)
	}
	return nil
}

func checkWait(flag string, wait time.Duration) error {
	if wait < 0 || wait > actors.MaxDelayMillis*time.Millisecond {
		return fmt.Errorf("--%s is %v; give up to 100 years, or 0 for none", flag, wait)
	}
	return nil
}

func (s *sender) run(ctx context.Context, next bodies) (err error) {
	s.producer, err = s.conn.NewProducer(ctx, s.destination, client.SendWindow(sendWindowMessages, 0), client.SendRate(s.rate))
	if err != nil {
		return explain(ctx, err)
	}

	// Nothing can interrupt a read of standard input, so that goroutine may be left behind.
	sending, stop := context.WithCancel(ctx)
	defer stop()
	receipts := make(chan client.Receipt, sendWindowMessages)
	var feedErr error
	go func() {
		feedErr = s.feed(sending, next, receipts)
		close(receipts)
	}()
	if err := s.collect(withGrace(ctx), receipts); err != nil {
		return fmt.Errorf("%w\n%s; any later ones may or may not have arrived", explain(ctx, err), s.tally())
	}
	if feedErr != nil {
		return fmt.Errorf("%w\n%s; no more were sent", explain(ctx, feedErr), s.tally())
	}
	return nil
}

func (s *sender) tally() string { return fmt.Sprintf("messages confirmed: %d", s.confirmed) }

func (s *sender) feed(ctx context.Context, next bodies, receipts chan<- client.Receipt) error {
	message := s.message
	for number := int64(1); s.count == 0 || number <= s.count; number++ {
		var err error
		switch message.Body, err = next(); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, textfile.ErrLineTooLong):
			return fmt.Errorf("standard input: %w; split it, or raise the broker's --max-message-size", err)
		case err != nil:
			return fmt.Errorf("standard input: %w", err)
		}
		receipt, err := s.producer.SendAsync(ctx, message)
		if err != nil {
			return fmt.Errorf("message %d: %w", number, err)
		}
		receipts <- receipt
	}
	return nil
}

// collect counts confirms, in order, until receipts is closed or one fails.
func (s *sender) collect(ctx context.Context, receipts <-chan client.Receipt) error {
	for {
		select {
		case receipt, more := <-receipts:
			if !more {
				return nil
			}
			if err := receipt.Wait(ctx); err != nil {
				return fmt.Errorf("message %d: %w", s.confirmed+1, err)
			}
			s.confirmed++
		case <-s.conn.Done(): // The broker has gone while the input is quiet.
			if len(receipts) == 0 {
				return s.conn.Err()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
