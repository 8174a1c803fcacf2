package sites

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/troupemq/troupe/mgmt/internal/httponly"
)

const maxProbeBytes = 1 << 10

// A survey is one probe of every site. All who ask share it, while it runs and while it is fresh.
type survey struct {
	done chan struct{}
	// These are set before done is closed.
	sites []httponly.Site
	ended time.Time
}

func (s *survey) stale(fresh time.Duration) bool {
	select {
	case <-s.done:
		return time.Since(s.ended) >= fresh
	default:
		return false
	}
}

// States says how each site is. No site is probed unless somebody asks. The caller must not change the result.
func (d *Directory) States(ctx context.Context) ([]httponly.Site, error) {
	d.mu.Lock()
	list := d.list
	if list.survey == nil || list.survey.stale(d.limits.probeFresh) {
		list.survey = d.startSurvey(list)
	}
	latest := list.survey
	d.mu.Unlock()

	select {
	case <-latest.done:
		return latest.sites, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *Directory) startSurvey(list *List) *survey {
	next := &survey{done: make(chan struct{}), sites: make([]httponly.Site, len(list.sites))}
	d.probing.Go(func() {
		var probes sync.WaitGroup
		for i, s := range list.sites {
			probes.Go(func() {
				state, problem := s.probe(list.transport, d.limits.probeTimeout)
				next.sites[i] = httponly.Site{Name: s.name, URL: s.base.String(), State: state, Error: problem}
			})
		}
		probes.Wait()
		next.ended = time.Now()
		close(next.done)
	})
	return next
}

func (s *site) probe(transport *http.Transport, timeout time.Duration) (state, problem string) {
	ctx, cancel := context.WithTimeoutCause(s.listed, timeout, noAnswer(timeout))
	defer cancel()
	target := s.base
	target.Path = "/readyz"
	answer, err := transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: &target, Header: http.Header{}}).WithContext(ctx))
	if err != nil {
		return httponly.SiteUnreachable, explain(ctx, err)
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Body, maxProbeBytes))
	var said struct{ Status string }
	switch {
	case err != nil:
		return httponly.SiteUnreachable, explain(ctx, err)
	case answer.StatusCode == http.StatusServiceUnavailable:
		return httponly.SiteNotReady, "it is not accepting clients, as while it recovers or stops"
	case answer.StatusCode == http.StatusOK && json.Unmarshal(text, &said) == nil && said.Status == "ready":
		return httponly.SiteReady, ""
	}
	return httponly.SiteUnreachable, fmt.Sprintf("its /readyz answers with status %d, and not as a broker's does; check the URL's scheme and port", answer.StatusCode)
}

func noAnswer(within time.Duration) error { return fmt.Errorf("no answer within %v", within) }

// explain is short, since an error may quote what the site has sent.
func explain(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return "its certificate is from an unknown authority; name that with --site-ca"
	}
	return fmt.Sprintf("%.300s", err)
}
