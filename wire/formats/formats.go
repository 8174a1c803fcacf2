// Package formats has the readers of every format in which a message may be stored.
package formats

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/amqp"
	"github.com/troupemq/troupe/wire/native"
	"github.com/troupemq/troupe/wire/stomp"
)

// Every format is in each of these. Nobody changes them.
var (
	Properties = map[actors.Format]actors.PropertyReader{
		actors.FormatNative: native.Property,
		actors.FormatAMQP:   amqp.Property,
		actors.FormatSTOMP:  stomp.Property,
	}
	contents = map[actors.Format]actors.ContentReader{
		actors.FormatNative: native.Content,
		actors.FormatAMQP:   amqp.Content,
		actors.FormatSTOMP:  stomp.Content,
	}
	IDs = map[actors.Format]actors.IDReader{
		actors.FormatNative: native.IDs,
		actors.FormatAMQP:   amqp.IDs,
		actors.FormatSTOMP:  stomp.IDs,
	}
	Checks = map[actors.Format]actors.StoredCheck{
		actors.FormatNative: native.CheckStored,
		actors.FormatAMQP:   amqp.CheckStored,
		actors.FormatSTOMP:  stomp.CheckStored,
	}
)

// ContentOf reads a message of any format.
func ContentOf(m *actors.Message) actors.Content { return contents[m.Format](m) }
