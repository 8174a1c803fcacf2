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

// A sparseKeeper is a live holder that needs those records whose IDs its stride divides.
type sparseKeeper struct {
	*live
	holder journal.Holder
	stride journal.ID
}

func (k sparseKeeper) Post(message any) {
	switch m := message.(type) {
	case journal.Nudge:
		k.ref.Post(&journal.Append{Release: journal.Release{Holder: k.holder, Below: m.Below}})
	case journal.Survey:
		answer := &journal.Answer{Holder: k.holder, Number: m.Number}
		for id := m.Last / k.stride * k.stride; id >= m.First; id -= k.stride {
			answer.Needed = append(answer.Needed, journal.Extent{First: id, Last: id, SizeBytes: 1024})
		}
		k.ref.Post(&journal.Append{Answer: answer, Lazy: true})
	}
}

// stream appends at least count records of 1 KiB for a sparseKeeper.
func stream(b *testing.B, disk journal.Disk, pool *supervision.Pool, count int, stride journal.ID) *live {
	const perAppend, window = 64, 64
	log, err := journal.Open(disk, journal.Options{})
	must(b, err)
	l := runLive(log, pool)
	l.ref.Post(journal.Enrol{Holder: 1, To: sparseKeeper{l, 1, stride}})
	records := slices.Repeat([]journal.Record{{payload(1, 1024)}}, perAppend)
	for sent, synced := 0, 0; synced < count; synced += perAppend {
		for ; sent < count && sent-synced < window*perAppend; sent += perAppend {
			l.append(&journal.Append{Records: records, Holders: []journal.Holder{1}, Growth: true})
		}
		l.next(b)
	}
	return l
}

// BenchmarkStreamSparse keeps one record in 10,000, and reports what is on disk as the stream ends.
func BenchmarkStreamSparse(b *testing.B) {
	eachMode(b, func(b *testing.B, disk journal.Disk, pool *supervision.Pool) {
		b.SetBytes(1024)
		stream(b, disk, pool, b.N, 10_000).close(b)
		files, err := disk.List()
		must(b, err)
		var usedBytes int64
		for _, f := range files {
			usedBytes += f.SizeBytes
		}
		b.ReportMetric(float64(usedBytes)/(1<<20), "MiB-left")
		b.ReportMetric(float64(len(files)), "files-left")
	})
}

// BenchmarkDrain reads a backlog in order, in one Read of 2,000 records at a time.
func BenchmarkDrain(b *testing.B) {
	const backlog, perRead = 200_000, 2000
	eachMode(b, func(b *testing.B, disk journal.Disk, pool *supervision.Pool) {
		l := stream(b, disk, pool, backlog, 1)
		ids := make([]journal.ID, perRead)
		b.SetBytes(1024)
		b.ResetTimer()
		for done := 0; done < b.N; done += perRead {
			for i := range ids {
				ids[i] = journal.ID(done%backlog + i + 1)
			}
			l.ref.Post(&journal.Read{IDs: ids, To: l})
			if records := l.next(b).(journal.Fetched).Records; len(records[perRead-1]) != 1024 {
				b.Fatalf("record %d is gone", ids[perRead-1])
			}
		}
		b.StopTimer()
		l.close(b)
	})
}
