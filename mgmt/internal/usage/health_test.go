package usage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

func TestEachProblemIsToldOnlyToWhomItConcerns(t *testing.T) {
	queues := []Queue{{QueueLoad: admin.QueueLoad{Name: "own.q", Address: "own.a"}}, {QueueLoad: admin.QueueLoad{Name: "own.disguise", Address: "other.a"}}}
	var manyFull []Queue
	for i := range 1500 {
		manyFull = append(manyFull, Queue{whenFull: actors.Fail, QueueLoad: admin.QueueLoad{Name: fmt.Sprint("q", i), Address: "other.a", Load: admin.Load{MessageCount: int64(i)}}})
	}
	ago := epoch.Add
	for _, c := range []struct {
		sample      Sample
		verdict     string
		all, keeper []string
	}{
		{Sample{Level: Level{Pressure: actors.Pressure{MemoryHoldup: 7}}}, admin.Healthy, nil, nil},
		{Sample{Level: Level{Pressure: actors.Pressure{MemoryHoldup: 7}}, EarlierHoldup: 6}, admin.Warning, []string{"slowed"}, []string{"slowed"}},
		{Sample{Disk: admin.Space{FreeBytes: mib, SecondsUntilFull: new(600.0), WindowSeconds: 300}}, admin.Warning, []string{"full in about 10 min"}, nil},
		{Sample{Disk: admin.Space{FreeBytes: mib, SecondsUntilFull: new(600.0), WindowSeconds: 5}}, admin.Healthy, nil, nil},
		{Sample{Disk: admin.Space{FreeBytes: mib, SecondsUntilFull: new(7200.0), WindowSeconds: 300}}, admin.Healthy, nil, nil},
		{Sample{Disk: admin.Space{SecondsUntilFull: new(0.0)}}, admin.Warning, []string{"less free space than --min-free-disk"}, nil},
		{
			Sample{Alerts: []admin.Event{{Type: "DISK_HIGH"}, {Type: "QUEUE_AGE_HIGH", Queue: "own.disguise", Address: "other.a"}, {Type: "QUEUE_AGE_HIGH", Queue: "own.q", Address: "own.a"}}},
			admin.Warning, []string{"DISK_HIGH", "own.disguise", "own.q"}, []string{"own.q"},
		},
		{
			Sample{Restarts: []admin.Event{
				{Address: "own.a", Time: ago(-time.Hour)}, {Queue: "own.q", Time: epoch}, {Queue: "own.q", Time: epoch}, {Queue: "own.disguise", Time: epoch}, {Address: "other.a", Time: epoch},
			}},
			admin.Warning, []string{`address "other.a"`, "own.disguise", `queue "own.q" has failed and been restarted 2 times`}, []string{"own.q"},
		},
		{Sample{Replicas: []admin.Replica{{Name: "a", State: admin.ReplicaLeading}, {Name: "b", State: admin.ReplicaFollowing}}}, admin.Healthy, nil, nil},
		{
			Sample{Replicas: []admin.Replica{{Name: "b", State: admin.ReplicaUnreachable}, {Name: "c", State: admin.ReplicaRepairing}}},
			admin.Warning, []string{`"b" is out of reach`, `"c" is being repaired`}, nil,
		},
		{Sample{Queues: manyFull}, admin.Warning, []string{`"q1499" is at its quota with 1,499 messages, so sends to it are refused`, "q1498", "q1497", "quota: 1,497"}, nil},
	} {
		c.sample.Time, c.sample.Queues = epoch, append(c.sample.Queues, queues...)
		verdict, all := c.sample.View(nil).health()
		_, keeper := c.sample.View(func(address string) bool { return strings.HasPrefix(address, "own.") }).health()
		if verdict != c.verdict || !eachHas(all, c.all) || !eachHas(keeper, c.keeper) {
			t.Errorf("got %s, %q and for the keeper %q; want %s, %q and %q", verdict, all, keeper, c.verdict, c.all, c.keeper)
		}
	}
}

func eachHas(sentences, parts []string) bool {
	for i := range min(len(sentences), len(parts)) {
		if !strings.Contains(sentences[i], parts[i]) {
			return false
		}
	}
	return len(sentences) == len(parts)
}
