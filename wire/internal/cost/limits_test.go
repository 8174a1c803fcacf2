package cost

// limits has what each message may cost, from its producer's bytes to its consumers' acks.
// `go test -v` prints the measured counts in the same form. They repeat to three digits.
var limits = []struct {
	protocol, workload string
	counts
}{
	// allocations, allocated bytes, journal writes, socket writes, actor turns
	{"native", "durable", counts{3.3, 1700, 0.02, 0.037, 0.34}},
	{"native", "transient", counts{2.9, 1500, 0.001, 0.037, 0.23}},
	{"native", "fanout", counts{4.1, 1700, 0.001, 0.092, 0.72}},
	{"native", "waiting", counts{60, 5000, 1.02, 2.3, 21}},
	{"native", "transaction", counts{130, 8200, 1.02, 1.2, 30}},
	{"amqp", "durable", counts{3.4, 1800, 0.02, 0.043, 0.36}},
	{"amqp", "transient", counts{3, 1700, 0.001, 0.038, 0.25}},
	{"amqp", "fanout", counts{4.2, 1900, 0.001, 0.094, 0.75}},
	{"amqp", "waiting", counts{59, 5200, 1.02, 2.4, 21}},
	{"amqp", "transaction", counts{140, 9300, 1.02, 2.4, 31}},
	{"stomp", "durable", counts{4, 2000, 0.021, 0.04, 0.37}},
	{"stomp", "transient", counts{3.9, 1900, 0.001, 0.04, 0.26}},
	{"stomp", "fanout", counts{6.3, 2300, 0.001, 0.098, 0.79}},
	{"stomp", "waiting", counts{71, 5600, 1.02, 2.3, 21}},
	{"stomp", "transaction", counts{140, 8800, 1.02, 1.2, 30}},
}

// idleLimits has the bytes of live heap and stack for a connection with one consumer.
// They vary by some hundreds from run to run, so leave 2,000 to spare.
var idleLimits = []struct {
	protocol, source string
	sizeBytes        int
}{
	{"native", "orders", 11500},
	{"native", "topic://prices", 15500},
	{"amqp", "orders", 12000},
	{"amqp", "topic://prices", 16500},
	{"stomp", "orders", 11500},
	{"stomp", "topic://prices", 16000},
}

// goneLimitBytes is the live heap that a connection may seem to leave behind, as tables and buffers change size.
const goneLimitBytes = 100
