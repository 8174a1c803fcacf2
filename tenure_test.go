package troupe

import (
	"log/slog"
	"runtime"
	"testing"
)

// What configures a tenure hears of a stop in two ways, and either may come first.
func TestAStopInTheMidstOfATakeoverIsNoFailure(t *testing.T) {
	t.Parallel()
	config := Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	for range 12 {
		config.Standby = false
		active, err := Start(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		config.Standby = true
		heir, err := Start(t.Context(), config)
		if err != nil {
			t.Fatal(err, active.Close())
		}
		heir.declaring <- struct{}{} // Its tenure gets no further than having actors.
		actors := heir.ActorSystem().ProcessRegistry.LocalPIDs
		count := func() (n int) {
			for _, shard := range actors.LocalPIDs {
				n += shard.Count()
			}
			return n
		}
		idle := count()
		if err := active.Close(); err != nil {
			t.Error(err)
		}
		for count() == idle && !heir.isClosing() {
			runtime.Gosched()
		}
		heir.beginClose()
		<-heir.declaring
		if err := heir.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
