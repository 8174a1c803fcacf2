package native

import "github.com/troupemq/troupe/wire/internal/frame"

// EncodeHead returns the Head of a native message that has these properties.
// An error is a *fault.Error.
func EncodeHead(properties map[string]any) ([]byte, error) {
	var w frame.Writer
	head, err := w.Head(nil, properties)
	if err != nil {
		return nil, err
	}
	return head, nil
}

// Properties returns the properties in the Head of a native message.
// An error is a *fault.Error.
func Properties(head []byte) (map[string]any, error) {
	var r frame.Reader
	properties, err := r.Properties(head)
	if err != nil {
		return nil, err
	}
	return properties, nil
}
