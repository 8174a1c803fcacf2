package troupetest

import "github.com/troupemq/troupe/supervision"

func WithObserver(observer supervision.Observer) Option {
	return optionFunc(func(b *Broker) { b.observer = observer })
}

func (b *Broker) FailNextWrite() { b.do(func() { b.drive.FailWrite(1) }) }
func (b *Broker) FailNextRead()  { b.do(func() { b.drive.FailRead(1) }) }
