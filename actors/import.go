package actors

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
)

// An Importer is the [Sink] that writes a new journal, as if every queue had just
// made a checkpoint. It trusts only the definitions, and the heads and bodies of
// messages. After an error it is of no more use.
type Importer struct {
	*services
	to       *journal.Writer
	names    draft
	branches map[Xid]txNumber
	lastID   journal.Holder

	importedQueue

	keysOf  string // the address of history
	history *history
	keyed   map[string]bool
}

// NewImporter leaves it to [Importer.Finish] to finish to.
func NewImporter(to *journal.Writer) *Importer {
	return &Importer{
		services: offlineServices(0), to: to, branches: map[Xid]txNumber{}, keyed: map[string]bool{},
		names: draft{directory: new(directory), isTopic: map[string]bool{}, isQueue: map[string]bool{}},
	}
}

func (im *Importer) set(entries ...journal.Entry) error {
	if len(im.names.isTopic)+len(im.names.isQueue) > MaxDestinations {
		return errTooManyDestinations
	}
	_, err := im.to.Append(&journal.Append{Entries: entries})
	return err
}

// Definitions takes those that have been checked.
func (im *Importer) Definitions(d Defined) error { return im.set(Defined{}.changesTo(d)...) }

// Address implements [Sink].
func (im *Importer) Address(a SavedAddress) error {
	if err := im.names.checkAddress(AddressSpec{Name: a.Name, Topic: a.Topic}, false); err != nil {
		return err
	}
	return im.set(addressEntry(&name{addressInfo: &addressInfo{name: a.Name, topic: a.Topic}, traits: traits{declared: a.Declared, jndi: a.JNDI}}))
}

// Branch takes a valid Xid.
func (im *Importer) Branch(b Branch) error {
	if im.branches[b.Xid] != 0 || len(im.branches) == MaxTransactions {
		return fmt.Errorf("the transaction is given twice, or is past the limit of %d", MaxTransactions)
	}
	tx := &transaction{number: txNumber(im.ids.take(1)), xid: b.Xid, user: b.User, heuristic: b.Heuristic, preparedMillis: b.PreparedMillis}
	im.branches[b.Xid] = tx.number
	return im.set(branchEntry(tx))
}

func (im *Importer) numberOf(xid Xid) (txNumber, error) {
	if xid != (Xid{}) && im.branches[xid] == 0 {
		return 0, errors.New("it names a transaction that has not been given")
	}
	return im.branches[xid], nil
}

// Queue implements [Sink].
func (im *Importer) Queue(q SavedQueue) error {
	if err := im.endQueue(); err != nil {
		return err
	}
	if err := im.checkName(q); err != nil {
		return err
	}
	compiled, err := filter.Compile(q.Filter)
	if err != nil {
		return fmt.Errorf("the filter of %q: %w", q.Name, err)
	}
	im.lastID++
	info := &queueInfo{
		id: im.lastID, name: q.Name, address: q.Address, filter: compiled, creator: q.Creator,
		traits: traits{declared: q.Declared, paused: q.Paused, jndi: q.JNDI},
	}
	info.setShadow(q.Shadow)
	if err := im.nameSubscription(info, q); err != nil {
		return err
	}
	im.importedQueue = importedQueue{store: &im.newQueueHome(info).store}
	return im.set(queueEntry(info))
}

func (im *Importer) checkName(q SavedQueue) *fault.Error {
	if IsOutbox(q.Name) && nameProblem(q.Name) == "" && q.Address == Everything && !q.Shadow.IsSet() && !im.names.isQueue[q.Name] {
		im.names.isQueue[q.Name] = true
		return nil
	}
	return im.names.checkQueue(QueueSpec{Name: q.Name, Address: q.Address, Shadow: q.Shadow}, false)
}

func (im *Importer) nameSubscription(info *queueInfo, q SavedQueue) error {
	if q.Subscription == "" && q.ClientID == "" && !q.Shared && !q.NoLocal {
		return nil
	}
	wish := newNamed(OpenConsumer{Subscription: q.Subscription, Durable: true, Shared: q.Shared, NoLocal: q.NoLocal}, q.ClientID)
	switch topic, exists := im.names.address(q.Address); {
	case q.Shadow.IsSet():
		return errShadow(info)
	case wish.problem != nil:
		return wish.problem
	case wish.queue != q.Name:
		return fmt.Errorf("the queue of that subscription and client id has the name %q, not %q", wish.queue, q.Name)
	case exists && !topic:
		return fmt.Errorf("the subscription %q is to %q, which is no topic", q.Name, q.Address)
	}
	if info.naming = wish.naming; q.NoLocal {
		info.noLocal = originOf(q.ClientID)
	}
	return nil
}

// History takes all that one address has in a row.
func (im *Importer) History(saved SavedHistory) error {
	tx, err := im.numberOf(saved.SentIn)
	if err = cmp.Or(err, im.endQueue()); err != nil {
		return err
	}
	if im.history == nil || saved.Address != im.keysOf {
		if _, exists := im.names.address(saved.Address); !exists && saved.Address != NotificationAddress || im.keyed[saved.Address] {
			return fmt.Errorf("the address %.80q has not been given, or has had its history", saved.Address)
		}
		if err := im.endHistory(); err != nil {
			return err
		}
		im.keysOf, im.keyed[saved.Address] = saved.Address, true
		im.history = &history{windowKeys: MaxDuplicateWindow}
	}
	for _, key := range saved.Keys {
		im.history.replayKeys(key[:], tx)
	}
	for _, s := range saved.Senders {
		im.history.replaySender(s.Identity, s.Stored, s.Refused)
	}
	return nil
}

func (im *Importer) endHistory() (err error) {
	if h := im.history; h != nil {
		h.nudged = true
		_, err = im.to.Append(h.checkpoint(&addressInfo{name: im.keysOf}))
	}
	return err
}

// Finish makes the journal one that a broker opens.
func (im *Importer) Finish() error {
	if err := cmp.Or(im.endQueue(), im.endHistory()); err != nil {
		return err
	}
	return im.to.Finish()
}
