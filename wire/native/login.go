package native

import (
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/protocol"
)

// A greeting is kept while its login is undecided.
type greeting struct {
	client, profile string
	pulse           bool
	// held is all that has come behind the hello.
	held []byte
}

func (c *conn) hello() *fault.Error {
	f, err := c.reader.Hello()
	if err != nil {
		return err
	}
	if f.MinVersion > frame.Version || f.MaxVersion < frame.Version {
		return fault.New(fault.Version, "the client speaks versions %d to %d and the broker speaks %d; upgrade the older",
			f.MinVersion, f.MaxVersion, frame.Version)
	}
	c.phase, c.greeting = loggingIn, &greeting{client: f.Client, profile: f.Profile, pulse: f.Pulse}
	if door, ok := c.door.(interface{ ExpectBridge() }); ok && strings.HasPrefix(f.Client, frame.BridgeClient) {
		door.ExpectBridge()
	}
	if verdict, decided := protocol.Ask(c.door, f.User, f.Password, c.port); decided {
		c.welcome(verdict)
	}
	return nil
}

func (c *conn) hold(data []byte) {
	if c.greeting.held = append(c.greeting.held, data...); len(c.greeting.held) > protocol.MaxHeldBytes {
		c.stream.Pause(true)
	}
}

func (c *conn) onVerdict(verdict protocol.Verdict) {
	held := c.greeting.held
	c.stream.Pause(false)
	c.welcome(verdict)
	if err := c.readFrames(held); err != nil {
		c.fail(err)
	}
	c.postStaged()
}

func (c *conn) welcome(verdict protocol.Verdict) {
	config, asked := c.config, c.greeting
	c.greeting = nil
	login, err := verdict.Admit(c.door, "native")
	var profile frame.Profile
	if err == nil && asked.profile != "" {
		profile, err = profileOf(c.door.Definitions(), login, asked.profile)
	}
	if err != nil {
		c.Dismiss(err)
		return
	}
	c.phase, c.login = serving, login
	f := frame.Welcome{
		Version:           frame.Version,
		Server:            config.Version,
		HeartbeatMillis:   config.Heartbeat.Milliseconds(),
		MaxMessageBytes:   config.MaxMessageBytes,
		MaxSessions:       protocol.MaxSessions,
		MaxLinks:          protocol.MaxLinks,
		MaxWindowMessages: actors.MaxWindowMessages,
		MaxWindowBytes:    actors.MaxWindowBytes,
		PieceBytes:        config.PieceBytes,
		MaxCostBytes:      config.MaxCostBytes,
		Profile:           profile,
	}
	c.startPulse(asked.pulse, &f)
	c.replies = c.writer.Welcome(c.replies, f)
	c.tickAfter(c.beatInterval())
	config.Logger.Debug("connection opened", "remote", c.stream.Remote(), "client", asked.client)
}

func profileOf(d *actors.Definitions, who *actors.Login, name string) (frame.Profile, *fault.Error) {
	if err := d.CheckAny(who, actors.Create|actors.Read|actors.Write|actors.Manage); err != nil {
		return frame.Profile{}, err
	}
	p := d.Profile(name)
	if p == nil {
		return frame.Profile{}, fault.New(fault.NotFound, "there is no profile %.80q", name)
	}
	return frame.Profile{
		Name: p.Name, ClientID: p.ClientID, AckBatch: int64(p.AckBatch),
		ProducerWindowBytes: p.ProducerWindowBytes, ConsumerWindowBytes: p.ConsumerWindowBytes,
		ProducerMaxRate: p.ProducerMaxRate, ConsumerMaxRate: p.ConsumerMaxRate,
		BlockOnAck: p.BlockOnAck, BlockOnDurableSend: p.BlockOnDurableSend, BlockOnNonDurableSend: p.BlockOnNonDurableSend,
	}, nil
}
