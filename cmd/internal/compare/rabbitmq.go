package compare

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/troupemq/troupe/wire/interop/rabbitmq"
)

const (
	rabbitVersion      = "4.2.5"
	rabbitTransactions = "RabbitMQ has no transactions over AMQP 1.0"
	rabbitFilters      = "RabbitMQ filters streams only, and not queues"

	// With the defaults, far fewer than the workloads' 1,000 messages share a sync.
	rabbitFlowControl = "{max_incoming_window, 5000}, {max_link_credit, 2000}, {max_queue_credit, 5000}, {quorum_commands_soft_limit, 512}"
)

func installRabbitMQ(ctx context.Context, p *pass) (string, error) {
	prefix := rabbitmq.Prefix(caches())
	installed := func() bool {
		found, _ := filepath.Glob(filepath.Join(prefix, "conda-meta", "rabbitmq-server-"+rabbitVersion+"-*.json")) // The pattern is sound.
		return len(found) > 0
	}
	if !installed() {
		if exists(prefix) {
			return "", fmt.Errorf("%s is not conda-forge's RabbitMQ %s; remove it", prefix, rabbitVersion)
		}
		if err := need("micromamba"); err != nil {
			return "", err
		}
		p.say("installing %s", prefix)
		if _, err := runProgram(ctx, p.dir, nil, "micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "rabbitmq-server="+rabbitVersion); err != nil {
			return "", err
		}
	}
	return "RabbitMQ " + rabbitVersion, nil
}

// A rabbit is one node or a cluster. Clients and commands go to the first node.
type rabbit struct {
	*server
	queueType, prefix string
	env               []string
	numbered          int // queues that it has
}

func startRabbitMQ(queueType string) func(context.Context, *server) error {
	return func(ctx context.Context, s *server) error {
		r := &rabbit{server: s, queueType: queueType, prefix: rabbitmq.Prefix(caches())}
		s.naming.Queue, s.naming.Topic, s.naming.Subscription = "/queues/bench", "/exchanges/fan", "/queues/fan.{n}"
		s.prepare = r.declareNumbered
		if err := r.startNodes(ctx); err != nil || s.nodes == 1 {
			return err
		}
		// Only now can the queue have all three as members.
		s.check = r.checkGroup
		return r.eval(ctx, r.declaration(`<<"bench">>`))
	}
}

func (r *rabbit) startNodes(ctx context.Context) error {
	port := func() string { return strings.TrimPrefix(r.takeAddress(), "127.0.0.1:") }
	epmd, members := port(), "cluster_formation.peer_discovery_backend = classic_config\n"
	for i := range r.nodes {
		node := rabbitmq.Node{Name: fmt.Sprint("n", i), Dir: r.dir, Address: r.takeAddress(), EPMDPort: epmd, DistPort: port(), Advanced: rabbitFlowControl}
		members += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s@localhost\n", i+1, node.Name) // Each joins those before it.
		if node.Config = members; r.nodes == 1 {
			secure := r.takeAddress()
			r.secureURL, node.Definitions = "amqps://guest:guest@"+secure, r.definitions()
			node.Config = fmt.Sprintf("listeners.ssl.1 = %s\nssl_options.certfile = %s\nssl_options.keyfile = %[2]s\nssl_options.verify = verify_none\n", secure, r.pem)
		}
		env, err := node.Prepare(r.prefix)
		if err == nil && i == 0 {
			r.url, r.env = "amqp://guest:guest@"+node.Address, env
			err = r.launch(ctx, "", env, filepath.Join(r.prefix, rabbitmq.EPMD))
		}
		if err == nil {
			err = r.launch(ctx, rabbitmq.Ready, env, filepath.Join(r.prefix, rabbitmq.Server))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// definitions has the queue, and an exchange that fans out to ten more.
func (r *rabbit) definitions() string {
	queue := func(name string) string {
		return fmt.Sprintf(`{"vhost": "/", "name": %q, "durable": true, "auto_delete": false, "arguments": {"x-queue-type": %q}}`, name, r.queueType)
	}
	queues, bindings := []string{queue("bench")}, []string{}
	for i := range 10 {
		name := fmt.Sprint("fan.", i)
		queues = append(queues, queue(name))
		bindings = append(bindings, fmt.Sprintf(`{"vhost": "/", "source": "fan", "destination": %q, "destination_type": "queue", "routing_key": "", "arguments": {}}`, name))
	}
	return fmt.Sprintf(`{"vhosts": [{"name": "/"}], "users": [{"name": "guest", "password": "guest", "tags": []}],
		"permissions": [{"vhost": "/", "user": "guest", "configure": ".*", "read": ".*", "write": ".*"}],
		"exchanges": [{"vhost": "/", "name": "fan", "type": "fanout", "durable": true, "auto_delete": false, "arguments": {}}],
		"queues": [%s], "bindings": [%s]}`, strings.Join(queues, ","), strings.Join(bindings, ","))
}

// eval runs Erlang in the first node. Unlike an import of definitions, it returns when the work is done.
func (r *rabbit) eval(ctx context.Context, code string) error {
	_, err := runProgram(ctx, r.dir, r.env, filepath.Join(r.prefix, rabbitmq.Control), "eval", code+".")
	return err
}

func (r *rabbit) declaration(name string) string {
	return fmt.Sprintf(`{new, _} = rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>, queue, %s), true, false, [{<<"x-queue-type">>, longstr, <<%q>>}], none, <<"guest">>)`, name, r.queueType)
}

// declareNumbered makes a trial's many queues, twenty at a time.
func (r *rabbit) declareNumbered(ctx context.Context, t trial) error {
	if t.queues <= r.numbered {
		return nil
	}
	code := fmt.Sprintf(`Workers = [spawn_monitor(fun() -> [%s || N <- lists:seq(First, %d, 20)] end) || First <- lists:seq(%d, %[3]d + 19)],
		[normal = receive {'DOWN', Ref, _, _, Why} -> Why end || {_, Ref} <- Workers], ok`,
		r.declaration(`<<"bench.", (integer_to_binary(N))/binary>>`), t.queues-1, r.numbered)
	r.numbered = t.queues
	return r.eval(ctx, code)
}

// checkGroup makes sure that the queue has three members, all running, and that the clients were at its leader.
func (r *rabbit) checkGroup(ctx context.Context) error {
	return r.eval(ctx, `Here = node(), {ok, [_, _, _], {_, Here}} = ra:members({'%2F_bench', Here}), [_, _, _] = rabbit_nodes:list_running(), ok`)
}
