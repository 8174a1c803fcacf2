package main

import (
	"testing"

	"github.com/troupemq/troupe/wire/client"
)

func TestAZeroInTheFileLiftsALessSpecificSetting(t *testing.T) {
	b := serve(t, t.TempDir(), "--config", writeConfig(t, `settings:
- {match: "#", redelivery_delay: 1h, duplicate_window: 10, max_deliveries: 2, dead_letter_address: morgue}
- {match: lifted, redelivery_delay: 0, duplicate_window: 0}
`))
	ctx, conn := bounded(t), b.dial()
	for _, queue := range []string{"usual", "lifted"} {
		for _, body := range []string{"first", "second"} {
			check(t, conn.Send(ctx, queue, client.Message{Body: []byte(body), DuplicateID: "same"}))
		}
	}
	b.holds("usual", "first\n")

	sub, err := conn.Subscribe(ctx, "lifted")
	check(t, err)
	for range 4 {
		d, err := sub.Receive(ctx)
		check(t, err)
		check(t, d.Fail(ctx))
	}
	wantText(t, b.command("receive", "morgue", "--count", "2").exits(0), "first\nsecond\n")
}
