package e2e

import (
	"context"
	"math"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

// TestPictureOfTraffic takes the manual's picture, after a minute and a half of real traffic.
func TestPictureOfTraffic(t *testing.T) {
	if os.Getenv("SCREENSHOTS") == "" {
		t.Skip("it takes a picture; set SCREENSHOTS to a directory")
	}
	t.Parallel()
	config := withUsers(map[string]string{"ada": "#"})
	config.DataDir = t.TempDir()
	r := start(t, config)
	r.fill("payments.refunds", 37)
	r.reject("payments.refunds")
	must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: "reports.nightly"}))
	must(r.PauseQueue(r.ctx, "reports.nightly"))

	ctx, stop := context.WithCancel(r.ctx)
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, flow := range []struct {
		queue string
		// The rates are a second. What comes in swells and ebbs over the period.
		in, out, periodSeconds float64
	}{
		{"orders.new", 220, 240, 44}, {"orders.shipping", 90, 100, 31}, {"payments.capture", 120, 150, 23}, {"search.index", 60, 56, 60},
		{"mail.outbound", 25, 200, 17}, {"payments.refunds", 4, 50, 35}, {"audit.trail", 6, 0, 50}, {"reports.nightly", 1.5, 10, 40},
	} {
		producer := must(r.dial(client.Credentials("ada", password)).NewProducer(ctx, flow.queue))
		traffic.Go(func() {
			began, due, tick := time.Now(), 0.0, time.Tick(50*time.Millisecond)
			for n, last := 1, began; ctx.Err() == nil; {
				now := <-tick
				due += now.Sub(last).Seconds() * flow.in * (1 + 0.7*math.Sin(2*math.Pi*now.Sub(began).Seconds()/flow.periodSeconds))
				for last = now; float64(n) < due; n++ {
					_, _ = producer.SendAsync(ctx, order(n)) // It fails once the picture is taken.
				}
			}
		})
		if flow.out > 0 {
			subscription := must(r.conn.Subscribe(ctx, flow.queue, client.ReceiveRate(flow.out), client.AutoAck()))
			traffic.Go(func() {
				for err := error(nil); err == nil; {
					_, err = subscription.Receive(ctx)
				}
			})
		}
	}

	b := r.open("")
	b.logIn("ada")
	for answers := 5; answers <= 45; answers += 5 {
		b.until("the charts fill", `(n) => calls("/overview").length >= n`, answers)
	}
	b.inspect("overview")
	b.click("orders.new")
	b.see("Attributes")
	b.inspect("busy-queue")
}
