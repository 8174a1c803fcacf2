package play

// A Word is one kind of step. A feature joins the language by adding rows to [Words].
type Word struct {
	Name, Usage string
	// Results are what an expectation may say.
	Results []string
	compile func(*arguments) action
}

// firstFault is where the faults begin in [Words].
const firstFault = "crash"

// Words is the language. The first is the one that a script gets if it names no broker.
var Words = []Word{
	{"broker", "broker [NAME] [member] [segment=SIZE] [batch=SIZE] [shared=local|network] [replicas=N] [election=TIME] [keep=SIZE]", nil, compileBroker},
	{"world", "world [turn=TIME] [network=TIME] [disk=TIME] [packet=SIZE] [socket=SIZE]", nil, compileWorld},
	{"protocol", "protocol native|amqp|stomp|any [heartbeat=TIME] [frame=SIZE] [window=N] [drain=PERCENT] [shrink=PERCENT]", nil, compileProtocol},
	{"client", "client NAME [at=BROKER]", nil, compileClient},
	{"login", "login [USER]", nil, compileLogin},
	{"advance", "advance TIME", nil, compileAdvance},

	{"send", `send DEST ["BODY"] [transient] [poison] [lethal] [nowait] [size=SIZE] [count=N] [amount=N] [priority=N] [ttl=TIME] [delay=TIME] [colour=TEXT] [group=TEXT] [key=TEXT] [as=CLIENT]`, []string{"confirmed", "blocked", "refused", "denied", "failed"}, compileSend},
	{"subscribe", "subscribe SOURCE [prefetch=N] [unconfirmed] [filter=TEXT] [exclusive] [shared] [priority=N] [as=CLIENT]", []string{"subscribed", "refused", "denied", "failed"}, compileSubscribe},
	{"receive", "receive SOURCE [noack] [as=CLIENT]", []string{anyBody, "nothing", "denied", "failed"}, compileReceive},
	{"ack", "ack SOURCE [as=CLIENT]", []string{"confirmed", "blocked", "failed"}, compileAck},
	{"browse", "browse SOURCE [filter=TEXT] [as=CLIENT]", []string{anyNumber}, compileBrowse},
	{"unsubscribe", "unsubscribe SOURCE [as=CLIENT]", []string{"closed", "blocked", "failed"}, compileUnsubscribe},
	{"temporary", "temporary queue|topic [no-local] [count=N] [take=N] [as=CLIENT]", []string{anyNumber}, compileTemporary},
	{"request", `request ["BODY"] [size=SIZE] [count=N] [as=CLIENT]`, []string{anyNumber}, compileRequest},

	{"producer", "producer NAME DEST [count=N] [size=SIZE[..SIZE]] [window=N] [window-bytes=SIZE] [rate=N] [pause=TIME] [transient=PERCENT] [poison=N] [lethal=N] [rules=LIST] [keys=N] [reconnect] [keyed] [abrupt] [repeat=PERCENT] [on=CLIENT] [at=BROKER]", nil, compileProducer},
	{"consumer", "consumer NAME SOURCE [prefetch=N] [prefetch-bytes=SIZE] [rate=N] [ack=individual|cumulative|auto|presettled] [batch=N] [unconfirmed] [keep=PERCENT] [fail=PERCENT] [reject=PERCENT] [release=PERCENT] [elsewhere=PERCENT] [fragile] [work=TIME] [patience=TIME] [stay=N] [filter=TEXT] [exclusive] [shared] [durable] [priority=N] [on=CLIENT] [at=BROKER]", nil, compileConsumer},
	{"worker", "worker NAME [from=SOURCE] [to=LIST] [count=N] [take=N] [give=N] [size=SIZE[..SIZE]] [transient=PERCENT] [prefetch=N] [rollback=PERCENT] [work=TIME] [timeout=TIME] [rules=LIST] [keys=N] [keyed] [xa] [one-phase=PERCENT] [doubt=TIME] [on=CLIENT] [at=BROKER]", nil, compileWorker},
	{"count", "count PRODUCER|CONSUMER|WORKER", []string{anyNumber}, compileCount},
	{"unconfirmed", "unconfirmed PRODUCER", []string{anyNumber}, compileUnconfirmed},

	{"purge", "purge QUEUE [at=BROKER]", []string{anyNumber}, compilePurge},
	{"delete", "delete QUEUE [at=BROKER]", []string{"deleted", "refused", "failed"}, compileDelete},
	{"decide", "decide commit|rollback [at=BROKER]", []string{"decided", "nothing", "failed"}, compileDecide},
	{"audit", "audit LIST [as=CLIENT]", []string{anyNumber}, compileAudit},
	{"disk-use", "disk-use [at=BROKER]", []string{anyNumber}, compileDiskUse},
	{"declare", "declare queue|topic|anycast NAME [address=NAME] [filter=TEXT] [transient] [temporary] [adopt] [dry-run] [nowait] [at=BROKER]", ordered("declared"), compileDeclare},
	{"delete-address", "delete-address NAME [nowait] [at=BROKER]", ordered("deleted"), compileDeleteAddress},
	{"pause", "pause QUEUE [nowait] [at=BROKER]", ordered("paused"), compilePause(true)},
	{"unpause", "unpause QUEUE [nowait] [at=BROKER]", ordered("unpaused"), compilePause(false)},
	{"drop", "drop TOPIC [at=BROKER]", ordered("dropped"), compileDrop},
	{"list", "list queues|addresses|links|actors [page=N] [at=BROKER]", []string{anyNumber}, compileList},
	{"answer", "answer [at=BROKER]", []string{anyNumber}, compileAnswer},

	{"depth", "depth QUEUE [of=messages|scheduled|delivering|consumers] [at=BROKER]", []string{anyNumber}, compileDepth},
	{"messages", "messages QUEUE [filter=TEXT] [page=N] [at=BROKER]", []string{anyNumber}, compileMessages},
	{"change", "change QUEUE remove|dead-letter|expire|priority|move|retry [filter=TEXT] [first] [to=QUEUE] [priority=N] [nowait] [at=BROKER]", []string{anyNumber}, compileChange},
	{"retry", "retry QUEUE [origin=QUEUE] [filter=TEXT] [rate=N] [cancel=TIME] [nowait] [at=BROKER]", []string{anyNumber}, compileRetry},

	{"shadow", "shadow NAME ADDRESS TIME [size=SIZE] [filter=TEXT] [transient] [nowait] [at=BROKER]", ordered("declared"), compileShadow},
	{"tap", "tap ADDRESS [at=BROKER]", ordered("tapping"), compileTap},
	{"why", "why QUEUE [at=BROKER]", []string{anyBody, "nothing", "failed"}, compileWhy},
	{"trace", "trace [MESSAGE] [at=BROKER]", []string{anyBody, "nothing"}, compileTrace},

	{"set", "set PATTERN [max-messages=N] [max-size=SIZE] [when-full=block|fail|drop-oldest|drop-newest] [last-value] [auto-delete=TIME] [nowait] [at=BROKER]", []string{"defined", "failed"}, compileSet},
	{"rule", "rule NAME [FROM TO] [filter=TEXT] [move] [delete] [nowait] [at=BROKER]", ordered("defined"), compileRule},
	{"user", "user NAME [max-queues=N] [delete] [nowait] [at=BROKER]", []string{"defined", "failed"}, compileUser},
	{"permit", "permit USER PATTERN [create] [read] [write] [nowait] [at=BROKER]", []string{"defined", "failed"}, compilePermit},
	{"profile", "profile USER [producer-window=SIZE] [consumer-window=SIZE] [producer-rate=N] [consumer-rate=N] [nowait] [at=BROKER]", []string{"defined", "failed"}, compileProfile},

	{"bridge", "bridge NAME SOURCE QUEUE [from=BROKER] [to=BROKER] [pull] [colour=red|blue] [compress] [amqp]", nil, compileBridge},
	{"collect", "collect BRIDGE [prefetch=N] [work=TIME]", nil, compileCollect},
	{"crossed", "crossed BRIDGE [of=arrived|refused]", []string{anyNumber}, compileCrossed},
	{"bridge-state", "bridge-state BRIDGE", bridgeStates, compileBridgeState},
	{"pause-bridge", "pause-bridge BRIDGE [nowait]", []string{"defined", "failed"}, compilePauseBridge(true)},
	{"unpause-bridge", "unpause-bridge BRIDGE [nowait]", []string{"defined", "failed"}, compilePauseBridge(false)},

	{"sender", "sender NAME LIST [count=N] [give=N] [size=SIZE[..SIZE]] [pause=TIME] [transient=PERCENT] [rollback=PERCENT] [rules=LIST] [keys=N] [ask] [at=MEMBER]", nil, compileSender},
	{"receiver", "receiver NAME SOURCE [prefetch=N] [work=TIME] [colour=red|blue] [exclusive] [priority=N] [shared] [durable] [fail=PERCENT] [transacted] [rollback=PERCENT] [stay=N] [roam] [at=MEMBER]", nil, compileReceiver},
	{"leave", "leave RECEIVER", nil, compileLeave},
	{"move", "move RECEIVER [to=MEMBER]", nil, compileMove},
	{"holds", "holds QUEUE [at=MEMBER]", []string{anyNumber}, compileHolds},
	{"drain", "drain [at=MEMBER]", []string{"done", "failed"}, compileDrain(true)},
	{"undrain", "undrain [at=MEMBER]", []string{"done", "failed"}, compileDrain(false)},
	{"member-state", "member-state [at=MEMBER]", memberStates, compileMemberState},

	{"crash", "crash [at=NODE]", nil, compileDown(false)},
	{"power-loss", "power-loss [at=NODE]", nil, compileDown(true)},
	{"stop", "stop [at=NODE]", nil, compileStop},
	{"restart", "restart [crash-after=N] [memory=SIZE] [at=NODE]", []string{"ready", "damaged", "crashed", "failed"}, compileRestart},
	{"status", "status [at=NODE]", []string{"running", "down"}, compileStatus},
	{"freeze", "freeze [at=NODE]", nil, compileFreeze},
	{"settle", "settle [at=BROKER]", []string{"settled", "unsettled"}, compileSettle},
	{"take-lock", "take-lock [removed] [at=BROKER]", nil, compileTakeLock},
	{"panic", "panic session|consumer|queue|address|directory|coordinator|budget|journal [NAME] [after=N] [times=N] [at=BROKER]", nil, compilePanic},
	{"clock-jump", "clock-jump [-]TIME [MACHINE]", nil, compileClockJump},

	{"bit-rot", `bit-rot ["TEXT"] [at=NODE]`, []string{"flipped", "nothing"}, compileBitRot},
	{"repair", "repair [at=BROKER]", nil, compileRepair},
	{"write-error", "write-error [at=NODE]", nil, compileDiskError(false)},
	{"sync-error", "sync-error [at=NODE]", nil, compileDiskError(true)},
	{"full-disk", "full-disk [free=SIZE] [at=NODE]", nil, compileFullDisk},
	{"slow-disk", "slow-disk TIME", nil, compileSlowDisk},

	{"wipe", "wipe [at=NODE]", []string{"wiped", "spared"}, compileWipe},
	{"await-election", "await-election [at=BROKER]", []string{"elected", "nothing"}, compileAwaitElection},
	{"hand-over", "hand-over [to=NODE] [nowait] [at=BROKER]", []string{"handed", "refused", "failed"}, compileHandOver},
	{"add-replica", "add-replica NAME [nowait] [at=BROKER]", []string{"added", "blocked", "spared"}, compileAddReplica},
	{"remove-replica", "remove-replica [nowait] [at=NODE]", []string{"removed", "blocked", "spared"}, compileRemoveReplica},

	{"cut", "cut MACHINE", nil, compileCut},
	{"half-open", "half-open MACHINE [loses=both|sent|received]", nil, compileHalfOpen},
	{"slow-network", "slow-network TIME", nil, compileSlowNetwork},
	{"split-packets", "split-packets SIZE", nil, compileSplitPackets},
	{"partition", "partition LIST [LIST|peers] [holds=both|sent|received]", nil, compilePartition},
	{"suspect", "suspect MEMBER [by=MEMBER]", nil, compileSuspect},
	{"slow-gossip", "slow-gossip TIME", nil, compileSlowGossip},
	{"heal", "heal", nil, compileHeal},

	{"stall", "stall CONSUMER", nil, compileStall(true)},
	{"resume", "resume CONSUMER", nil, compileStall(false)},
	{"kill", "kill CLIENT [down=TIME]", nil, compileKill},
}

// ordered gives the results of an operator's order.
func ordered(success string) []string { return []string{success, "refused", "failed"} }

// effect makes an action of a step that has no result.
func effect(do func(p *play)) action {
	return func(p *play) string {
		do(p)
		return ""
	}
}
