# Example Prometheus rules. Load them with rule_files, and tune the figures to your traffic.
groups:
  - name: troupe
    rules:
      - alert: TroupeDown
        expr: up{job="troupe"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: TroupeHoldsProducersBack
        expr: troupe_disk_low == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is out of disk space; consume, purge or free some"}
      - alert: TroupeDiskFillsWithinHours
        expr: predict_linear(troupe_disk_free_bytes[30m], 4 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "At this rate the disk of {{ $labels.instance }} is full in four hours"}
      - alert: TroupeQueueHasNoConsumer
        # In a cluster the consumers may be on another member, so put "sum by (job, queue)" before each side.
        expr: troupe_queue_messages{queue!="DLQ"} > 0 and troupe_queue_consumers == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Nobody consumes from {{ $labels.queue }}"}
      - alert: TroupeQueueIsBehind
        expr: troupe_queue_oldest_message_age_seconds{queue!="DLQ"} > 600 and troupe_queue_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A message has waited in {{ $labels.queue }} for {{ $value | humanizeDuration }}"}
      - alert: TroupeDeadLetters
        expr: increase(troupe_queue_messages_dead_lettered_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages of {{ $labels.queue }} are being dead-lettered"}
      - alert: TroupeTransactionInDoubt
        expr: min_over_time(troupe_prepared_transactions[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "An XA branch may have lost its manager; see troupe tx list"}
      - alert: TroupeBridgeIsStopped
        expr: troupe_bridge_state{state=~"retrying|blocked"} == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The bridge {{ $labels.bridge }} is {{ $labels.state }}; see troupe bridge show"}
      - alert: TroupeActorRestarted
        expr: increase(troupe_events_total{type="ACTOR_RESTARTED"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "An actor of {{ $labels.instance }} has failed; its log has the stack"}
      - alert: TroupeLoginsRefused
        expr: increase(troupe_events_total{type="LOGIN_REFUSED"}[5m]) > 20
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is refusing many logins"}
  # These are for a scale-out cluster. Each member has its own view, so scrape them all.
  - name: troupe-cluster
    rules:
      - alert: TroupeMemberIsUnreachable
        expr: troupe_cluster_members{state=~"unreachable|joining"} > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot reach all of its cluster; see troupe cluster list"}
      - alert: TroupeClusterLinkFails
        expr: troupe_cluster_links{state="retrying"} > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot move messages to another member; see troupe cluster links"}
      - alert: TroupeDrainIsStuck
        expr: troupe_cluster_state{state="draining"} == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is still draining; troupe cluster show says what is left"}
      - alert: TroupeMembersDisagree
        expr: troupe_cluster_conflicts > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} and another member disagree; see troupe cluster show"}
  # These are for a standby pair or a replicated group. Scrape every node, and if you have
  # several pairs or groups, give the targets of each a label "group" of its own.
  - name: troupe-high-availability
    rules:
      - alert: TroupeNoNodeIsActive
        expr: sum by (job, group) (troupe_ha_state{state=~"active|standalone"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node of {{ $labels.job }} {{ $labels.group }} serves clients; see troupe replica list"}
      - alert: TroupeNothingCouldTakeOver
        expr: sum by (job, group) (troupe_ha_state{state="active"}) > 0 and sum by (job, group) (troupe_ha_state{state=~"standby|replica"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.job }} {{ $labels.group }} has no standby or replica"}
      - alert: TroupeReplicaIsUnreachable
        expr: troupe_replica_reachable == 0 and on (job, instance) troupe_ha_state{state="active"} == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not hear from the replica {{ $labels.replica }}"}
      - alert: TroupeReplicaIsBehind
        expr: troupe_replica_lag_bytes > 256 * 1024 * 1024 and on (job, instance) troupe_ha_state{state="active"} == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The replica {{ $labels.replica }} lacks {{ $value | humanize1024 }}B"}
      - alert: TroupeReplicaHasNoVote
        expr: troupe_replica_voter == 0 and on (job, instance) troupe_ha_state{state="active"} == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The replica {{ $labels.replica }} has yet to catch up, and does not count toward a majority"}
      - alert: TroupeReplicaFoundDamage
        expr: max by (job, group, replica) (max_over_time(troupe_replica_state{state="repairing"}[1h])) == 1
        labels: {severity: warning}
        annotations: {summary: "The replica {{ $labels.replica }} has had to be repaired; check its disk"}
      - alert: TroupeFailsOverOften
        expr: sum by (job, group) (increase(troupe_ha_tenures_total[15m])) > 3
        labels: {severity: warning}
        annotations: {summary: "The active node of {{ $labels.job }} {{ $labels.group }} keeps changing"}
