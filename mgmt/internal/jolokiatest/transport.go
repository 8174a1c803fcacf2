// Package jolokiatest lets a test call the table of operations through Jolokia. Start with [Transport].
package jolokiatest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/jolokia"
	"github.com/troupemq/troupe/mgmt/ops"
)

// Transport carries each operation to its bean, as a read or an exec. The url is
// http://HOST:PORT, with /jolokia or without. An empty user does not log in.
func Transport(url, user, password string) admin.Transport {
	url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), jolokia.Path) + jolokia.Path
	return func(ctx context.Context, operation string, input, output any) error {
		op := ops.Lookup(operation)
		place, found := jolokia.Locate(op)
		if !found {
			return fmt.Errorf("no bean has the operation %q", operation)
		}
		args, err := op.Args(input)
		if err != nil {
			return ops.ErrorOf(err)
		}
		body, err := json.Marshal(requestFor(place, args))
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
		if err != nil {
			return err
		}
		if request.Header.Set("Content-Type", "application/json"); user != "" {
			request.SetBasicAuth(user, password)
		}
		value, err := send(request)
		if err != nil {
			return err
		}
		return decode(place, value, output)
	}
}

func requestFor(place jolokia.Place, args ops.Args) map[string]any {
	var name string
	raw, _ := args["name"].(json.RawMessage)
	_ = json.Unmarshal(raw, &name) // Without one it stays empty, for the broker to refuse.
	if place.Method == "" {
		return map[string]any{"type": "read", "mbean": place.Bean(name)}
	}
	signature, arguments, byName := place.Signature, []any{}, ops.Args{}
	for _, p := range place.Params {
		if arguments = append(arguments, args[p.Name]); args[p.Name] != nil {
			byName[p.Name] = args[p.Name]
		}
		if raw, _ := args[p.Name].(json.RawMessage); string(raw) == `""` { // By position, that would be "not given".
			signature = jolokia.ByName
		}
	}
	if signature == jolokia.ByName {
		arguments = []any{byName}
	}
	return map[string]any{"type": "exec", "mbean": place.Bean(name), "operation": place.Method + signature, "arguments": arguments}
}

func send(request *http.Request) (json.RawMessage, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Status int
		Value  json.RawMessage
		Error  string
		Class  string `json:"error_type"`
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("the answer with status %d: %w", response.StatusCode, err)
	}
	// A refused login has its status only in HTTP.
	if status := cmp.Or(answer.Status, response.StatusCode); status != http.StatusOK {
		if status == http.StatusRequestEntityTooLarge {
			status = http.StatusBadRequest
		}
		return nil, &admin.Error{Kind: admin.Kind(status), Message: strings.TrimPrefix(answer.Error, answer.Class+" : ")}
	}
	return answer.Value, nil
}

func decode(place jolokia.Place, value json.RawMessage, output any) error {
	if text, ok := output.(*admin.Text); ok {
		return json.Unmarshal(value, &text.Text)
	}
	if place.Method != "" {
		return json.Unmarshal(value, output)
	}
	var attributes map[string]json.RawMessage
	if err := json.Unmarshal(value, &attributes); err != nil {
		return err
	}
	for name, attribute := range attributes {
		if err := json.Unmarshal(attribute, reflect.ValueOf(output).Elem().FieldByName(name).Addr().Interface()); err != nil {
			return fmt.Errorf("the attribute %s: %w", name, err)
		}
	}
	return nil
}
