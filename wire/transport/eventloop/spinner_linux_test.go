package eventloop

import (
	"os"
	"testing"
	"time"
)

func TestOnlyACrowdMakesALoopSpin(t *testing.T) {
	from, to, err := os.Pipe()
	must(t, err)
	defer from.Close()
	defer to.Close()
	p := poller{int32(from.Fd()), true}
	if new(spinner).spin(p, crowdReads) {
		t.Error("it saw an event where there was none")
	}
	_, err = to.Write(ding)
	must(t, err)
	if !new(spinner).spin(p, crowdReads) {
		t.Error("it did not look after a crowd")
	}
	if new(spinner).spin(p, crowdReads-1) {
		t.Error("it looked without a crowd")
	}
	if (&spinner{notBefore: time.Now().Add(time.Hour)}).spin(p, crowdReads) {
		t.Error("it looked while backing off")
	}
}
