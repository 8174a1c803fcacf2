package troupetest_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/troupemq/troupe/sim/troupetest"
	"github.com/troupemq/troupe/wire/client"
)

// A message that was received and not acknowledged comes again after a crash.
func Example() {
	t := &exampleTest{} // In a test, this is its *testing.T.
	defer func() { t.cleanup() }()
	ctx := context.Background()

	tb := troupetest.Start(t)
	conn := must(tb.Connect(ctx))
	if err := conn.Send(ctx, "orders", client.Message{Body: []byte("tea")}); err != nil {
		panic(err)
	}
	d := must(must(conn.Subscribe(ctx, "orders")).Receive(ctx))

	tb.Advance(time.Hour)
	tb.Crash()
	fmt.Println(d.Ack(ctx))

	conn = must(tb.Connect(ctx))
	d = must(must(conn.Subscribe(ctx, "orders")).Receive(ctx))
	fmt.Printf("%s, redelivered: %v, age: %v\n", d.Body, d.Redelivered, tb.Now().Sub(d.Timestamp))
	// Output:
	// connection lost: the test crashed the broker
	// tea, redelivered: true, age: 1h0m0s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// exampleTest stands in for a test, which an example does not have.
type exampleTest struct {
	testing.TB
	cleanup func()
}

func (*exampleTest) Helper()                           {}
func (t *exampleTest) Cleanup(f func())                { t.cleanup = f }
func (*exampleTest) Log(args ...any)                   { log.Print(args...) }
func (*exampleTest) Errorf(format string, args ...any) { log.Fatalf(format, args...) }
func (*exampleTest) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
