package supervision_test

import (
	"runtime"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/seeded"
)

func TestFIFOAgreesWithASlice(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var (
			fifo  supervision.FIFO[int]
			model []int
			next  int
		)
		// Runs this long make the ring wrap, grow and shrink.
		for _, run := range rapid.SliceOf(rapid.IntRange(-5000, 5000)).Draw(t, "pushes, or pops if negative") {
			for ; run > 0; run-- {
				next++
				fifo.Push(next)
				model = append(model, next)
			}
			for ; run < 0 && len(model) > 0; run++ {
				if got := fifo.Pop(); got != model[0] {
					t.Fatalf("popped %d, want %d", got, model[0])
				}
				model = model[1:]
			}
			if fifo.Len() != len(model) {
				t.Fatalf("the length is %d, want %d", fifo.Len(), len(model))
			}
			for i, want := range model {
				if got := *fifo.At(i); got != want {
					t.Fatalf("item %d is %d, want %d", i, got, want)
				}
			}
		}
	})
}

func TestFIFOGivesItsMemoryBack(t *testing.T) {
	var fifo supervision.FIFO[*[64]byte]
	for range 100_000 {
		fifo.Push(nil)
	}
	fifo.Push(new([64]byte))
	ring, item := weak.Make(fifo.At(0)), weak.Make(*fifo.At(100_000))
	for fifo.Len() > 0 {
		fifo.Pop()
	}
	runtime.GC()
	if ring.Value() != nil || item.Value() != nil {
		t.Errorf("an empty FIFO keeps its large ring (%p) or an item (%p)", ring.Value(), item.Value())
	}
	runtime.KeepAlive(&fifo)
}

func TestPopOfAnEmptyFIFOPanics(t *testing.T) {
	var fifo supervision.FIFO[int]
	fifo.Push(1)
	fifo.Pop()
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	fifo.Pop()
}
