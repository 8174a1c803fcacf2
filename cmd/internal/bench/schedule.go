package bench

import "time"

// latestSend is how long after a run's end the messages that were due within it may still go.
const latestSend = time.Second

// due is when a message is to be sent at the fixed rate. It depends on nothing that the broker does.
func (w Workload) due(message uint64) time.Duration {
	return time.Duration(float64(message) * float64(time.Second) / float64(w.rate))
}

// fellBehind says whether the messages took so much longer than planned that they were piling up.
func fellBehind(planned, elapsed time.Duration) bool {
	return elapsed > planned+max(planned/10, 100*time.Millisecond)
}
