// Package troupe runs a Troupe message broker inside a Go program.
//
//	b, err := troupe.Start(ctx, troupe.Config{DataDir: dir})
//	defer b.Close()
//	c, err := b.Connect(ctx)
//	defer c.Close()
//	err = c.Send(ctx, "orders", client.Message{Body: []byte("hi")})
//
// It is the broker that "troupe serve" runs. It opens no port unless the
// [Config] names one, logs nothing unless given a logger, and changes no
// setting of the process. A program's own Proto.Actor actors can use it too:
// see [Broker.SpawnProducer] and [Broker.SpawnConsumer].
package troupe
