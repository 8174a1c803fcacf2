package frame

import (
	"cmp"
	"math"

	"github.com/troupemq/troupe/actors/fault"
)

// Past is what a member of a cluster tells the next of a message that it moves there.
type Past struct {
	Address string
	Topic   bool
	// Both are since the Unix epoch. DueMillis is 0 for at once.
	TimeMillis, DueMillis int64
	Failures              uint16
	Losses                uint8
	// Topics has a line for each that rules have taken it to.
	Topics     string
	DeadLetter *DeadLetter
}

const pastFields = 11

func (w *Writer) past(p *Past) *Writer {
	dead := cmp.Or(p.DeadLetter, &alive)
	w.string(p.Address).flag(p.Topic).size(p.TimeMillis).size(p.DueMillis).number(uint64(p.Failures)).number(uint64(p.Losses)).string(p.Topics)
	return w.string(dead.Queue).number(uint64(dead.Reason)).size(dead.TimeMillis).number(uint64(dead.Failures))
}

func (r *Reader) past() *Past {
	if r.fields < pastFields {
		return nil
	}
	p := &Past{r.string(), r.flag(), r.field().int(), r.size(), uint16(r.field().uint(math.MaxUint16)), r.format(), r.string(), nil}
	if dead := (DeadLetter{r.string(), r.format(), r.field().int(), uint32(r.field().uint(math.MaxUint32))}); dead != alive {
		p.DeadLetter = new(dead)
	}
	return p
}

// Appetite tells a member of a cluster how many messages a queue takes, and which.
type Appetite struct {
	Link, LimitMessages uint64
	Refilter            bool
	Filters             []string
}

// Appetite appends the frame.
func (w *Writer) Appetite(dst []byte, f Appetite) []byte {
	w.begin(dst, TypeAppetite, 4).number(f.Link).number(f.LimitMessages).flag(f.Refilter).array(len(f.Filters))
	for _, text := range f.Filters {
		w.string(text)
	}
	return w.end()
}

// Appetite reads the frame.
func (r *Reader) Appetite() (Appetite, *fault.Error) {
	f := Appetite{Link: r.number(), LimitMessages: r.number(), Refilter: r.flag()}
	n := r.field().arrayLen()
	outer := r.fields
	for r.fields = n; r.fields > 0 && r.err == nil; {
		f.Filters = append(f.Filters, r.string())
	}
	r.fields = outer
	return f, r.End()
}
