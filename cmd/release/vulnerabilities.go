package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const govulncheck = "golang.org/x/vuln/cmd/govulncheck@v1.11.0"

// checkVulnerabilities fails on a finding. Without the database it goes on, and says so.
func (r *release) checkVulnerabilities(ctx context.Context, database string, scan func(ctx context.Context, database string) error) error {
	if err := reach(ctx, database); err != nil {
		fmt.Fprintf(r.log, "WARNING: this release is NOT checked for known vulnerabilities: %v\n", err)
		return ctx.Err()
	}
	if err := scan(ctx, database); err != nil {
		return fmt.Errorf("govulncheck does not pass: %w", err)
	}
	fmt.Fprintln(r.log, "govulncheck finds nothing")
	return nil
}

func (r *release) govulncheck(ctx context.Context, database string) error {
	_, err := r.run(ctx, []string{"CGO_ENABLED=0"}, "go", "run", govulncheck, "-db", database, "./cmd/troupe")
	return err
}

func reach(ctx context.Context, database string) error {
	if database == "" {
		return errors.New("--vuln-db is empty")
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, database+"/index/db.json.gz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", database, response.Status)
	}
	return nil
}
