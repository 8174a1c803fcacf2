package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// connect starts a broker for one example.
func connect(ctx context.Context) (conn *client.Conn, stop func()) {
	broker, err := troupe.Start(ctx, troupe.Config{Journal: "memory"})
	check(err)
	conn, err = broker.Connect(ctx)
	check(err)
	return conn, func() { check(errors.Join(conn.Close(), broker.Close())) }
}

func Example() {
	ctx := context.Background()
	broker, err := troupe.Start(ctx, troupe.Config{Journal: "memory", Listen: []string{"127.0.0.1:0"}})
	check(err)
	defer broker.Close()

	conn, err := client.Dial(ctx, "troupe://"+broker.Addresses()[0])
	check(err)
	defer conn.Close()

	check(conn.Send(ctx, "orders", client.Message{Body: []byte("hi"), Properties: map[string]any{"amount": 12}}))

	sub, err := conn.Subscribe(ctx, "orders")
	check(err)
	d, err := sub.Receive(ctx)
	check(err)
	fmt.Printf("%s %v\n", d.Body, d.Properties["amount"])
	check(d.Ack(ctx))
	// Output: hi 12
}

func ExampleProducer_SendAsync() {
	ctx := context.Background()
	conn, stop := connect(ctx)
	defer stop()

	producer, err := conn.NewProducer(ctx, "events")
	check(err)
	var body []byte
	for i := range 10_000 {
		body = fmt.Append(body[:0], "event ", i)
		_, err := producer.SendAsync(ctx, client.Message{Body: body})
		check(err)
	}
	fmt.Println("all confirmed:", producer.Flush(ctx) == nil)
	// Output: all confirmed: true
}

func ExampleSubscription_All() {
	ctx := context.Background()
	conn, stop := connect(ctx)
	defer stop()

	sub, err := conn.Subscribe(ctx, "topic://prices.*", client.LazyAck(100))
	check(err)
	check(conn.Send(ctx, "topic://prices.eu", client.Message{Body: []byte("9.50")}))
	check(conn.Send(ctx, "topic://prices.us", client.Message{Body: []byte("closed")}))

	for d, err := range sub.All(ctx) {
		check(err)
		fmt.Printf("%s %s\n", d.Destination, d.Body)
		if string(d.Body) == "closed" {
			break
		}
	}
	// Output:
	// topic://prices.eu 9.50
	// topic://prices.us closed
}

func ExampleConn_Send_errors() {
	ctx := context.Background()
	conn, stop := connect(ctx)
	defer stop()

	check(conn.Send(ctx, "orders", client.Message{}))
	err := conn.Send(ctx, "topic://orders", client.Message{})
	fmt.Println(errors.Is(err, client.ErrWrongKind))
	// Output: true
}
