package main

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/troupemq/troupe/wire/client"
)

// fragile returns the URL of a way to the broker for one connection, which cut drops without a word.
func (b broker) fragile() (url string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b.t, err)
	far, err := net.Dial("tcp", strings.TrimPrefix(b.URL, "troupe://"))
	check(b.t, err)
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}()
	cut = func() {
		far.Close()
		listener.Close()
	}
	b.t.Cleanup(cut)
	return "troupe://" + listener.Addr().String(), cut
}

func TestAMessageThatKillsItsConsumerDiesAlone(t *testing.T) {
	const good, poison = 999, "poison"
	b := serve(t, t.TempDir())
	b.command("send", "work").input(numberedLines(1, 400) + poison + "\n" + numberedLines(401, good)).exits(0)
	ctx := bounded(t)
	graveyard, err := b.dial().Subscribe(ctx, "DLQ")
	check(t, err)
	var letter *client.Delivery
	untilDead, died := context.WithCancel(ctx)
	go func() {
		defer died()
		letter, _ = graveyard.Receive(ctx) // It stays nil if none comes.
	}()

	consumed, kills := map[string]bool{}, 0
	// live is one life of the consumer. It ends at the poison, or when there is no more to do.
	live := func() (killed bool) {
		url, cut := b.fragile()
		conn, err := client.Dial(ctx, url, client.NoReconnect())
		check(t, err)
		defer conn.Close()
		sub, err := conn.Subscribe(ctx, "work", client.Prefetch(1000, 0))
		check(t, err)
		for {
			waiting := ctx
			if len(consumed) == good {
				waiting = untilDead
			}
			switch d, err := sub.Receive(waiting); {
			case err != nil && waiting.Err() != nil:
				return false
			case err != nil:
				t.Fatal(err)
			case string(d.Body) == poison:
				cut()
				return true
			case consumed[string(d.Body)]:
				t.Fatalf("%s came again after its ack", d.Body)
			default:
				check(t, d.Ack(ctx))
				consumed[string(d.Body)] = true
			}
		}
	}
	for kills <= 10 && live() {
		kills++
	}
	if len(consumed) != good || kills != 10 {
		t.Fatalf("%d good messages were consumed, and %d consumers killed", len(consumed), kills)
	}
	<-untilDead.Done()
	if letter == nil || string(letter.Body) != poison || letter.DeadLetter == nil || letter.DeadLetter.Queue != "work" || letter.DeadLetter.Reason != client.ReasonPoison {
		t.Fatalf("the dead letter is %+v", letter)
	}
	check(t, letter.Ack(ctx))
	check(t, graveyard.Close(ctx))
	b.holds("DLQ", "")
	b.holds("work", "")
}
