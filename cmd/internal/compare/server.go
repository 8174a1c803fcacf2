package compare

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/troupemq/troupe/cmd/internal/bench"
	"github.com/troupemq/troupe/cmd/internal/child"
)

// A server is a contender that has been started, with new data.
type server struct {
	*contender
	pass  *pass
	nodes int
	dir   string
	// addresses are free ones on loopback, as HOST:PORT. pem is a key with its certificate.
	addresses []string
	pem       string

	// The contender's start fills these in.
	url, secureURL string
	trust          *tls.Config
	naming         bench.Options // how destinations are spelled
	// prepare and check, if set, come before and after each run.
	prepare func(context.Context, trial) error
	check   func(context.Context) error

	processes []*process
	startup   time.Duration
	warm      bool
}

func (s *server) open(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(s.nodes)*patience)
	defer cancel()
	if s.dir, err = makeTemporary(s.pass.dir); err != nil {
		return err
	}
	if s.addresses, err = child.FreeAddresses(4 * s.nodes); err != nil {
		return err
	}
	s.pem, s.naming = filepath.Join(s.dir, "broker.pem"), bench.Options{Queue: "bench", Topic: "fan"}
	if s.trust, err = bench.WriteCertificate(s.pem); err != nil {
		return err
	}
	return s.start(ctx, s)
}

func makeTemporary(parent string) (string, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "troupe-compare-")
}

func (s *server) takeAddress() (address string) {
	address, s.addresses = s.addresses[0], s.addresses[1:]
	return address
}

// launch starts one of its processes, and times it until it has logged the text, unless that is empty.
func (s *server) launch(ctx context.Context, ready string, env []string, program string, args ...string) error {
	flushDisk(s.dir)
	began := time.Now()
	p, err := startProcess(s.dir, env, program, args...)
	if err != nil {
		return err
	}
	s.processes = append(s.processes, p)
	err = p.await(ctx, ready)
	s.startup = time.Since(began)
	return err
}

// pause leaves a group running, which would otherwise wake to an election.
func (s *server) pause() {
	if s.nodes == 1 {
		for _, p := range s.processes {
			p.pause()
		}
	}
}

func (s *server) resume() {
	for _, p := range s.processes {
		p.resume()
	}
}

func (s *server) end() {
	for _, p := range s.processes {
		p.kill()
	}
	_ = os.RemoveAll(s.dir) // The pass tries again, and reports it.
}

// explain adds the last words of a process that has ended.
func (s *server) explain(err error) error {
	for _, p := range s.processes {
		err = errors.Join(err, p.death())
	}
	return err
}

func (s *server) measure(ctx context.Context, t trial, first bool) (result bench.Result, err error) {
	warmup := s.pass.warmup
	if t.section == idle {
		result, err = s.drive(ctx, t, s.pass.time, 0)
		result.StartupMS = new(float64(s.startup.Milliseconds()))
		return result, err
	}
	if err := s.warmUp(ctx); err != nil {
		return result, fmt.Errorf("while warming up: %w", err)
	}
	if s.prepare != nil {
		if err := s.prepare(ctx, t); err != nil {
			return result, err
		}
	}
	if s.onJVM && first {
		warmup += s.pass.jvmWarmup / 10
	}
	flushDisk(s.dir) // Nobody pays for what a broker that does not sync has left behind.
	if t.jmsProducers > 0 {
		result, err = s.driveJMS(ctx, t)
	} else {
		result, err = s.drive(ctx, t, s.pass.time, warmup)
	}
	if err == nil && s.check != nil {
		err = s.check(ctx)
	}
	result.PeakRSSMiB = nil // It would be that of all its runs so far.
	return result, err
}

// warmUp lets a new broker compile its code and make its files.
func (s *server) warmUp(ctx context.Context) error {
	if s.warm {
		return nil
	}
	s.warm = true
	workloads, each := []string{"durable-stream"}, 3*s.pass.warmup
	if s.onJVM {
		workloads, each = []string{"durable-stream", "durable-blocking-16", "fanout", "durable-stream"}, s.pass.jvmWarmup/4
	}
	for _, name := range workloads {
		if _, err := s.drive(ctx, trial{name: name}, max(each, time.Millisecond), 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) drive(ctx context.Context, t trial, length, warmup time.Duration) (bench.Result, error) {
	workloads, err := bench.Select([]string{cmp.Or(t.workload, t.name)})
	if err != nil {
		return bench.Result{}, err
	}
	o := s.naming
	o.URL, o.Time, o.Warmup, o.SizeBytes, o.Rate, o.Count = s.url, length, warmup, t.sizeBytes, t.rate, t.count
	if t.secure {
		o.URL, o.TLS = s.secureURL, s.trust
	}
	for _, p := range s.processes {
		o.PIDs = append(o.PIDs, p.pid())
	}
	result := workloads[0].Run(ctx, o)
	if !result.OK {
		return result, errors.New(result.Error)
	}
	return result, nil
}
