package journal_test

import (
	"slices"
	"testing"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

func eachMode(b *testing.B, run func(b *testing.B, disk journal.Disk, pool *supervision.Pool)) {
	for _, mode := range []string{"aio", "file"} {
		b.Run(mode, func(b *testing.B) {
			pool := newPool(b)
			b.ReportAllocs()
			run(b, openDir(b, b.TempDir(), mode, pool), pool)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
		})
	}
}

// benchmarkAppends keeps window Appends of 1 KiB records unconfirmed. An op is a record.
func benchmarkAppends(b *testing.B, perAppend, window int, consume bool) {
	eachMode(b, func(b *testing.B, disk journal.Disk, pool *supervision.Pool) {
		log, err := journal.Open(disk, journal.Options{})
		must(b, err)
		l := runLive(log, pool)
		if consume {
			l.ref.Post(journal.Enrol{Holder: 1, To: l.needingNothing()})
		}
		records := slices.Repeat([]journal.Record{{payload(1, 1024)}}, perAppend)
		holders := []journal.Holder{1}
		var release journal.Release
		b.SetBytes(1024)
		b.ResetTimer()
		for sent, synced := 0, 0; synced < b.N; synced += perAppend {
			for ; sent < b.N && sent-synced < window*perAppend; sent += perAppend {
				a := &journal.Append{Records: records, Holders: holders, Release: release}
				pool.Lend(func() { l.append(a) })
			}
			if first := l.next(b).(journal.Synced).First; consume {
				release = journal.Release{Holder: 1, Below: first}
			}
		}
		b.StopTimer()
		l.close(b)
	})
}

func BenchmarkOneAtATime(b *testing.B)        { benchmarkAppends(b, 1, 1, true) }
func BenchmarkOneAtATimeBacklog(b *testing.B) { benchmarkAppends(b, 1, 1, false) }
func BenchmarkStream(b *testing.B)            { benchmarkAppends(b, 64, 64, true) }
func BenchmarkStreamBacklog(b *testing.B)     { benchmarkAppends(b, 64, 64, false) }

// BenchmarkBareWrite is the yardstick: blocking, synced 4 KiB writes with no journal.
func BenchmarkBareWrite(b *testing.B) {
	eachMode(b, func(b *testing.B, disk journal.Disk, _ *supervision.Pool) {
		const blocks = 4096
		must(b, disk.Do(journal.Op{Kind: journal.OpAllocate, File: "a", SizeBytes: blocks * block, Prewrite: true}))
		data := journal.AlignedBuffer(block)
		copy(data, payload(1, block))
		for i := int64(0); b.Loop(); i++ {
			must(b, disk.Do(journal.Op{Kind: journal.OpWrite, File: "a", Offset: i % blocks * block, Data: data}))
		}
	})
}

func BenchmarkOpenEmpty(b *testing.B) {
	pool := newPool(b)
	for b.Loop() {
		disk := openDir(b, b.TempDir(), "auto", pool)
		_, err := journal.Open(disk, journal.Options{})
		must(b, err)
		b.StopTimer()
		must(b, disk.Close())
		b.StartTimer()
	}
}
