package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/troupemq/troupe/mgmt"
)

// Transactions reads every page of the branches that are prepared or have a heuristic outcome.
func (c Client) Transactions(ctx context.Context) ([]mgmt.Transaction, error) {
	all := []mgmt.Transaction{}
	for cursor := ""; ; {
		var page mgmt.TransactionPage
		target := fmt.Sprintf("/api/v1/transactions?limit=%d&cursor=%s", mgmt.MaxPageLength, url.QueryEscape(cursor))
		if err := c.call(ctx, http.MethodGet, target, &page); err != nil {
			return nil, err
		}
		if page.Transactions == nil || page.Next != nil && *page.Next == cursor {
			return nil, c.foreignAnswer("200 OK")
		}
		if all = append(all, page.Transactions...); page.Next == nil {
			return all, nil
		}
		cursor = *page.Next
	}
}

// ChangeTransaction takes an operator's step on a branch: commit, rollback or forget.
func (c Client) ChangeTransaction(ctx context.Context, xid, step string) (changed mgmt.Transaction, err error) {
	err = c.call(ctx, http.MethodPost, "/api/v1/transactions/"+url.PathEscape(xid)+"/"+step, &changed)
	if err == nil && changed.Xid != xid {
		err = c.foreignAnswer("200 OK")
	}
	return changed, err
}
