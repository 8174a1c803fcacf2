package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/ops"
)

// maxAnswerBytes has room for the longest body that can be shown, with every byte escaped.
const maxAnswerBytes = 256 << 20

// Admin returns the typed way to call.
func (c Client) Admin() *admin.Client {
	return admin.NewClient(func(ctx context.Context, operation string, input, output any) error {
		args, err := argsOf(ops.Lookup(operation), input)
		if err != nil {
			return ops.ErrorOf(err)
		}
		answer, err := c.Call(ctx, operation, args)
		if err != nil {
			return err
		}
		return json.Unmarshal(answer, output)
	})
}

// Call carries out the operation of that name, and returns the JSON of its
// output. Arguments that are all JSON go as they are, for the broker to check.
func (c Client) Call(ctx context.Context, operation string, args ops.Args) (json.RawMessage, error) {
	op := ops.Lookup(operation)
	if op == nil {
		return nil, &admin.Error{Kind: admin.ErrNotFound, Message: fmt.Sprintf("there is no operation %.80q", operation)}
	}
	r, err := requestFor(op, args)
	if err != nil {
		return nil, ops.ErrorOf(err)
	}
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the answer from %s was cut off: %w", c.URL, err)
	case len(answer) > maxAnswerBytes:
		return nil, fmt.Errorf("the answer from %s is over %d MiB; ask for less at a time", c.URL, maxAnswerBytes>>20)
	case op.Output == reflect.TypeFor[admin.Text]() && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain"):
		return json.Marshal(admin.Text{Text: string(answer)})
	case op.Output == reflect.TypeFor[bare.Nothing]() && len(answer) == 0:
		return json.RawMessage("{}"), nil
	case !resembles(answer, op.Output):
		return nil, c.Foreign(response)
	}
	return bytes.TrimSpace(answer), nil
}

// resembles keeps another server's "{}" from passing for a success. It asks only for
// the first field, so that a broker of another version still passes.
func resembles(answer []byte, output reflect.Type) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(answer, &fields) != nil || fields == nil {
		return false
	}
	for _, f := range reflect.VisibleFields(output) {
		if name, _, optional := strings.Cut(f.Tag.Get("json"), ","); !f.Anonymous && !optional {
			return fields[name] != nil
		}
	}
	return true
}
