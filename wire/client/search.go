package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

const (
	// takeoverWait is how long Dial waits for one of several nodes to become active.
	takeoverWait = 5 * time.Second
	takeoverPoll = 100 * time.Millisecond
)

// A search is Dial's way through the hosts, with a new Conn for each attempt.
type search struct {
	settings dialSettings
	dial     func(string, supervision.Acceptor)
	// failures has the latest of each address that has been tried.
	tried    []string
	failures []error
}

func (s *search) run(ctx context.Context) (*Conn, error) {
	hosts, clock := s.settings.Hosts, s.settings.Clock
	for giveUp := clock.Elapsed() + takeoverWait; ; {
		if c := s.round(ctx); c != nil {
			return c, nil
		}
		switch {
		case ctx.Err() != nil && !errors.Is(errors.Join(s.failures...), ctx.Err()): // It ended just as a host answered.
			s.failures = append(s.failures, ctx.Err())
		case ctx.Err() != nil, s.met(fault.ClientIDInUse, fault.Unauthenticated, fault.Forbidden, fault.NotFound, fault.LimitExceeded):
		case s.met(fault.NotActive) && hosts.Several() && clock.Elapsed() < giveUp:
			if err := sleep(ctx, clock, takeoverPoll); err != nil {
				return nil, errors.Join(append(s.failures, err)...)
			}
			hosts.StartRound(clock.Elapsed())
			continue
		case hosts.StartPatientRound():
			continue
		}
		return nil, errors.Join(s.failures...)
	}
}

func (s *search) round(ctx context.Context) *Conn {
	for address := s.settings.Hosts.Next(); address != ""; address = s.settings.Hosts.Next() {
		err := ctx.Err()
		if err == nil {
			c := newConn(s.settings, s.dial)
			s.dial(address, c.accept)
			if err = c.handshake(ctx); err == nil {
				return c
			}
		}
		if s.note(address, err); ctx.Err() != nil || errors.Is(err, fault.ClientIDInUse) {
			break
		}
	}
	return nil
}

func (s *search) note(address string, err error) {
	if !strings.Contains(err.Error(), address) {
		err = fmt.Errorf("cannot connect to %s: %w", address, err)
	}
	if i := slices.Index(s.tried, address); i >= 0 {
		s.failures[i] = err
	} else {
		s.tried, s.failures = append(s.tried, address), append(s.failures, err)
	}
}

func (s *search) met(codes ...fault.Code) bool {
	all := errors.Join(s.failures...)
	return slices.ContainsFunc(codes, func(code fault.Code) bool { return errors.Is(all, code) })
}

func sleep(ctx context.Context, clock supervision.Clock, d time.Duration) error {
	over := make(chan struct{})
	defer clock.AfterFunc(d, func() { close(over) }).Stop()
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
