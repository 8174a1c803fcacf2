package main

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

func results(t *testing.T, output string) (runs []map[string]any) {
	for line := range strings.Lines(output) {
		var run map[string]any
		check(t, json.Unmarshal([]byte(line), &run))
		runs = append(runs, run)
	}
	return runs
}

func overEachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{"native", "amqp"} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

func (b broker) urlFor(protocol string) string {
	if protocol == "amqp" {
		return strings.Replace(b.URL, "troupe://", "amqp://ann:p%40ss@", 1)
	}
	return b.URL
}

func TestBenchRunsEveryWorkload(t *testing.T) { overEachProtocol(t, runsEveryWorkload) }

func runsEveryWorkload(t *testing.T, protocol string) {
	dir := t.TempDir()
	runs := results(t, command(t, "bench", "all", "--protocol", protocol, "--data", dir, "--time", "50ms", "--warmup", "10ms", "--json").exits(0))
	const flow = "messages msgs_per_s confirm_p50_us confirm_p99_us delivery_p50_us delivery_p99_us startup_ms"
	want := map[string]string{
		"durable-stream": flow, "durable-blocking-1": flow, "durable-blocking-16": flow, "transient-stream": flow, "fanout": flow,
		"durable-stream-unique": flow, "durable-stream-ids": flow, "transactions": "messages msgs_per_s confirm_p50_us confirm_p99_us",
		"backlog": "messages msgs_per_s fill_per_s drain_per_s", "idle": "startup_ms", "disk": "writes_per_s write_p50_us",
		"filters": flow, "disk-large": "writes_per_s mb_per_s", "loopback": "msgs_per_s round_trip_p50_us",
	}
	if runtime.GOOS == "linux" {
		want["durable-stream"] += " broker_cpu_us_per_msg driver_cpu_us_per_msg peak_rss_mib other_cores"
		want["idle"] += " idle_rss_mib"
	}
	for _, run := range runs {
		name := run["workload"].(string)
		for field := range strings.FieldsSeq(want[name]) {
			if _, found := run[field].(float64); !found || run["ok"] != true {
				t.Errorf("no %s in %v", field, run)
			}
		}
		if want[name] == "" {
			t.Errorf("%s is among all", name)
		}
		delete(want, name)
	}
	if left, _ := os.ReadDir(dir); len(want) > 0 || len(left) > 0 {
		t.Errorf("did not run %v; left %v", want, left)
	}
}

func TestBenchRunsTheWorkloadsOutsideAll(t *testing.T) {
	// The protocols differ only where links share a connection.
	for _, args := range []string{"queues-1000 tls --protocol amqp", "connections-1000 replicas-3"} {
		runs := results(t, command(t, strings.Fields("bench --count 1200 --size 24 --warmup 0 --json "+args)...).exits(0))
		if len(runs) != 2 || runs[0]["messages"] != 1200.0 || runs[1]["messages"] != 1200.0 {
			t.Errorf("%s: got %v", args, runs)
		}
	}
	command(t, "bench", "tls", "--url", "amqp://127.0.0.1:1").exits(2, "leave out --url")
	command(t, "bench", "backlog", "--rate", "5").exits(2, "leave out --rate")
}

func TestBenchRunsTheHeavyWorkloads(t *testing.T) { overEachProtocol(t, runsTheHeavyWorkloads) }

func runsTheHeavyWorkloads(t *testing.T, protocol string) {
	const deep = "fill_per_s drain_per_s disk_full_mib disk_settled_mib "
	for args, fields := range map[string]string{
		"deep --count 3000":                        deep + "ready_ms first_message_ms",
		"deep-transient --count 3000":              deep + "first_message_ms",
		"deep-priority --count 3000":               deep + "ready_ms",
		"deep-filter --count 3000":                 deep + "find_ms",
		"deep-scheduled --count 3000 --time 200ms": "fill_per_s late_p99_us",
		"deep-purge --count 3000":                  "purge_ms worst_confirm_us disk_settled_mib",
		"sparse --count 200 --size 64KiB":          "msgs_per_s messages_left disk_settled_mib",
		"large --count 3 --size 3MiB":              "mb_per_s small_p99_us",
	} {
		t.Run(strings.Fields(args)[0], func(t *testing.T) {
			// Each holds more than this limit.
			const common = " --serve-flag=--memory-limit=1MiB --settle 0 --json --protocol "
			run := results(t, command(t, strings.Fields("bench "+args+common+protocol)...).exits(0))[0]
			if runtime.GOOS == "linux" {
				fields += " peak_rss_mib"
			}
			for field := range strings.FieldsSeq(fields) {
				if _, found := run[field].(float64); !found {
					t.Errorf("no %s in %v", field, run)
				}
			}
		})
	}
}

func TestBenchSendsExactlyItsCountAndLeavesOtherQueuesAlone(t *testing.T) {
	b := serve(t, t.TempDir())
	b.command("send", "troupe-bench", "mine").exits(0)
	runs := results(t, b.command("bench", "backlog", "durable-blocking-16", "--count", "333", "--size", "70KiB", "--warmup", "0", "--runs", "2", "--json").exits(0))
	for _, run := range runs {
		if len(runs) != 4 || run["messages"] != 333.0 || run["peak_rss_mib"] != nil {
			t.Errorf("one of %d runs: %v", len(runs), run)
		}
	}
	b.holds("troupe-bench", "mine\n")
}

func TestBenchCommitsExactlyItsCount(t *testing.T) {
	runs := results(t, command(t, "bench", "transactions", "--count", "333", "--size", "24", "--warmup", "0", "--json").exits(0))
	if len(runs) != 1 || runs[0]["messages"] != 333.0 {
		t.Errorf("got %v", runs)
	}
}

func TestABacklogStopsAtItsTimeWhenItIsHeldBack(t *testing.T) {
	limited := writeConfig(t, `settings: [{match: "#", max_messages: 100}]`)
	output := command(t, "bench", "backlog", "--serve-flag=--config="+limited, "--time", "200ms", "--warmup", "0").exits(0)
	wantParts(t, output, "backlog\n", "messages/s", "drain")
}

func TestBenchFailsWithNoFiguresWhenAMessageIsRefused(t *testing.T) {
	runs := results(t, command(t, "bench", "--serve-flag=--max-message-size=100", "--json").exits(1, "durable-stream failed: too large"))
	if len(runs) != 1 || len(runs[0]) != 3 || runs[0]["ok"] != false {
		t.Errorf("got %v", runs)
	}
}

func TestBenchFailsWhenAMessageIsRepeated(t *testing.T) {
	overEachProtocol(t, failsWhenAMessageIsRepeated)
}

func failsWhenAMessageIsRepeated(t *testing.T, protocol string) {
	b := serve(t, t.TempDir())
	ctx, conn := bounded(t), b.dial()
	sub, err := conn.Subscribe(ctx, "topic://troupe-bench.*")
	check(t, err)
	bench := command(t, "bench", "fanout", "--url", b.urlFor(protocol), "--warmup", "0", "--time", "1m").start()
	d, err := sub.Receive(ctx)
	check(t, err)
	check(t, sub.Close(ctx))
	check(t, conn.Send(ctx, d.Destination, client.Message{Body: d.Body}))
	bench.exits(1, "message 0 of producer 0 is repeated")
}

func TestBenchUsesTheAddressesThatItIsGiven(t *testing.T) {
	b := serve(t, t.TempDir())
	bench := func(args string) *process {
		return command(t, strings.Fields("bench --count 50 --warmup 0 --url "+b.urlFor("amqp")+" "+args)...)
	}
	bench("--queue mine").exits(0)
	b.command("send", "mine", "not the benchmark's").exits(0)
	bench("--queue mine").exits(1, "damaged")
	if left := b.drain("mine"); len(left) == 0 || string(left[0].Body) != "not the benchmark's" {
		t.Error("it consumed a message that was not its own")
	}
	bench("--queue a..b").exits(1, `cannot use "a..b"`, "give --queue")
	bench("fanout --topic fan --subscription a..{n}").exits(1, `cannot use "a..`)
}

func TestBenchSpeaksAMQPOverTLS(t *testing.T) {
	authority := certtest.New(t)
	pair := authority.Issue("broker")
	b := serve(t, t.TempDir(), "--listen-tls=127.0.0.1:0", "--tls-cert="+pair.CertFile, "--tls-key="+pair.KeyFile)
	args := []string{"bench", "--count", "50", "--warmup", "0", "--url", strings.Replace(b.TLSURL, "troupes", "amqps", 1)}
	command(t, args...).exits(1, "certificate")
	wantParts(t, command(t, append(args, "--tls-ca", authority.File)...).exits(0), "50 of 1,024 bytes")
}

func TestBenchHoldsADescriptorForEachIdleSubscriber(t *testing.T) {
	for _, protocol := range []string{"native", "amqp", "stomp"} {
		run := results(t, command(t, "bench", "idle-subscribers", "--protocol", protocol, "--count", "100", "--time", "1ms", "--json").exits(0))[0]
		during, _ := run["descriptors_during"].(float64)
		if _, measured := run["rss_kib_each"]; run["subscribers"] != 100.0 || runtime.GOOS == "linux" && (during < 100 || !measured) {
			t.Errorf("%s: got %v", protocol, run)
		}
	}
}
