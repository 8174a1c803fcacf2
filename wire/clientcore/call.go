package clientcore

// A Call follows one operation to its end, which may come before the method
// that starts it returns. The caller owns it, and may use it again once it is done.
type Call struct {
	// Notify, unless nil, is called when the call becomes done. It must not use the Conn.
	Notify func()

	// Err is the result.
	Err error
	// Number is that of the message, after a send. It is 0 if nothing was sent.
	Number uint64
	// Delivery is the result of a receive.
	Delivery Delivery

	done       bool
	line       *line
	prev, next *Call

	// In a ledger, the call waits for through, and fails with anything above after.
	after, through uint64
	// thorough makes a send wait for its confirm, and a receive acknowledge.
	thorough bool
	// flushes marks the failures that the call has covered as reported.
	flushes bool
	// lenient is for a result that must reach the caller whatever becomes of its ack.
	lenient  bool
	message  outgoing
	follower follower
}

// A follower is told when a call ends, and may change its error.
type follower interface {
	ended(call *Call, err error) error
}

// Done reports whether the operation has ended.
func (c *Call) Done() bool { return c.done }

// Cancel stops waiting and ends the call with err, unless it is done. A send
// that has not gone out and a receive are withdrawn; all else runs its course.
// A receive that has its delivery, and only awaits the ack, succeeds.
// While the broker holds a producer back, the error also wraps the reason.
func (c *Call) Cancel(err error) {
	if c.done {
		return
	}
	line := c.line
	if line != nil && line.hold != nil {
		err = line.hold.explain(err)
	}
	c.finish(err)
	if line != nil && line.cancelled != nil {
		line.cancelled()
	}
}

func (c *Call) start() {
	if c.line != nil {
		panic("clientcore: a Call was reused before it was done")
	}
	*c = Call{Notify: c.Notify}
}

func (c *Call) finish(err error) {
	c.leave()
	if f := c.follower; f != nil {
		c.follower = nil
		err = f.ended(c, err)
	}
	if c.lenient {
		err = nil
	}
	c.done, c.Err, c.message = true, err, outgoing{}
	if c.Notify != nil {
		c.Notify()
	}
}

// A line is a list of waiting calls that any of them can leave.
type line struct {
	front, back *Call
	count       int
	cancelled   func()
	hold        *hold // of the producer that the calls wait on, if they do
}

// push keeps the line ordered by through, and otherwise by arrival.
func (l *line) push(c *Call) {
	c.line, c.prev = l, l.back
	for c.prev != nil && c.prev.through > c.through {
		c.prev, c.next = c.prev.prev, c.prev
	}
	*l.after(c.prev), *l.before(c.next) = c, c
	l.count++
}

func (c *Call) leave() {
	if l := c.line; l != nil {
		*l.after(c.prev), *l.before(c.next) = c.next, c.prev
		c.line, c.prev, c.next = nil, nil, nil
		l.count--
	}
}

func (l *line) after(c *Call) **Call {
	if c == nil {
		return &l.front
	}
	return &c.next
}

func (l *line) before(c *Call) **Call {
	if c == nil {
		return &l.back
	}
	return &c.prev
}

func (l *line) finishAll(err error) {
	for l.front != nil {
		l.front.finish(err)
	}
}
