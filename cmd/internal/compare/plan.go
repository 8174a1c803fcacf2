package compare

import (
	"context"
	"fmt"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

// A contender is a column of the tables: a broker, its settings and the client's protocol.
type contender struct {
	name, title string
	// syncs says that it confirms a durable message only once that is on disk, and syncsAll a transient one too.
	syncs, syncsAll bool
	onJVM           bool
	// install makes sure that it can be started, and returns its version.
	install func(context.Context, *pass) (string, error)
	// start returns when it serves.
	start func(context.Context, *server) error
	// lacks has the reason for each trial, or family of trials, that it is left out of.
	lacks map[string]string
}

func (c *contender) String() string { return c.name }

// The tables give ratios to the first.
const reference = "troupe"

const (
	noJMS        = "Qpid JMS is run against Troupe and Artemis only"
	noGroup      = "only Troupe and RabbitMQ's quorum queues are set up with replicas"
	sameAsNATS   = "nothing goes to disk, so it is the same as NATS without sync"
	sameAsTroupe = "the same broker as over AMQP"
)

var contenders = []*contender{
	{name: reference, title: "Troupe, AMQP", syncs: true, install: installTroupe, start: startTroupe("amqp")},
	{name: "troupe-native", title: "Troupe, native", syncs: true, install: installTroupe, start: startTroupe("troupe"),
		lacks: map[string]string{"jms": "Qpid JMS speaks AMQP", "idle": sameAsTroupe}},
	{name: "artemis", title: "Artemis", syncs: true, onJVM: true, install: installArtemis, start: startArtemis,
		lacks: map[string]string{"replicas": noGroup}},
	{name: "rabbitmq-quorum", title: "RabbitMQ quorum", syncs: true, syncsAll: true, install: installRabbitMQ, start: startRabbitMQ("quorum"),
		lacks: map[string]string{"transactions": rabbitTransactions, "filters": rabbitFilters, "jms": noJMS}},
	{name: "nats-sync", title: "NATS, sync always", syncs: true, install: installNATS, start: startNATS("sync_interval: always"),
		lacks: map[string]string{"transactions": natsTransactions, "filters": natsFilters, "jms": noJMS, "replicas": noGroup, "transient": sameAsNATS, "fanout": sameAsNATS}},
	{name: "rabbitmq-classic", title: "RabbitMQ classic", install: installRabbitMQ, start: startRabbitMQ("classic"),
		lacks: map[string]string{"transactions": rabbitTransactions, "filters": rabbitFilters, "jms": noJMS, "replicas": noGroup}},
	{name: "nats", title: "NATS", install: installNATS, start: startNATS(""),
		lacks: map[string]string{"transactions": natsTransactions, "filters": natsFilters, "jms": noJMS, "replicas": noGroup}},
}

func (c *contender) reasonToSkip(t trial) string {
	for family, reason := range c.lacks {
		if isOfFamily(t.name, family) {
			return reason
		}
	}
	return ""
}

// A section is the kind of a trial, and decides which table it is in.
type section string

const (
	durable    section = "durable"
	transient  section = "transient"
	replicated section = "replicated"
	fixedRate  section = "fixed-rate"
	idle       section = "idle"
)

// A trial is a row of the tables: one of bench's workloads, with its options.
type trial struct {
	name    string
	section section
	main    bool
	// workload is bench's name for it, if that differs.
	workload  string
	sizeBytes int
	rate      uint64
	count     uint64
	queues    int // numbered ones, which a broker may have to declare
	secure    bool
	// jmsProducers makes it a trial with Qpid JMS, where each producer may have jmsWindow messages unconfirmed.
	jmsProducers, jmsWindow int
}

func (t trial) String() string { return t.name }

var usualRates = []uint{1000, 5000, 15_000}

// trials is in the order of a pass. A broker is new only for the first, and
// those that leave it with more to look after come last.
func trials(rates []uint) []trial {
	stream := bench.Workloads[0].Name
	all := []trial{
		{name: "idle", section: idle},
		{name: stream, section: durable, main: true},
		{name: "durable-blocking-1", section: durable, main: true},
		{name: "durable-blocking-16", section: durable, main: true},
		{name: "transient-stream", section: transient, main: true},
		{name: "fanout", section: transient, main: true},
	}
	for _, rate := range rates {
		all = append(all, trial{name: fmt.Sprint("rate-", rate), section: fixedRate, main: true, workload: stream, rate: uint64(rate)})
	}
	return append(all,
		trial{name: "backlog", section: durable, main: true, count: 200_000},
		trial{name: "transactions", section: durable},
		trial{name: "filters", section: transient},
		trial{name: "tls", section: durable, workload: stream, secure: true},
		trial{name: "jms-stream", section: durable, jmsProducers: 1, jmsWindow: 1000},
		trial{name: "jms-blocking-16", section: durable, jmsProducers: 16, jmsWindow: 1},
		trial{name: "size-100B", section: durable, workload: stream, sizeBytes: 100},
		trial{name: "size-16KiB", section: durable, workload: stream, sizeBytes: 16 << 10},
		trial{name: "size-1MiB", section: durable, workload: stream, sizeBytes: 1 << 20},
		trial{name: "connections-1000", section: durable},
		trial{name: "queues-1000", section: durable, queues: 1000},
		trial{name: "replicas-3", section: replicated, main: true, workload: stream},
	)
}
