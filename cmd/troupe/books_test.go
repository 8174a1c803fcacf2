package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/troupemq/troupe/wire/client"
)

const (
	bankAccounts   = 32
	openingBalance = 1000
)

// An account lists the transfers that have changed it, which shows what became of each.
type account struct {
	Number, Balance int
	Transfers       []int
}

func (a account) message() client.Message {
	body, err := json.Marshal(a)
	must(err)
	return client.Message{Body: body}
}

// A fate is what the client knows of a transfer.
type fate string

const (
	// rolledBack is also the fate of one that was never asked to commit or prepare.
	rolledBack fate = "rolled back"
	committed  fate = "committed"
	unknown    fate = "unknown"

	// Recovery turns these into one of the first two.
	preparing   fate = "preparing"
	prepared    fate = "prepared"
	committing  fate = "committing"
	rollingBack fate = "rolling back"
)

// The books hold the broker to what it has said of each transfer.
type books struct {
	mutex sync.Mutex
	fates []fate
}

func (b *books) open() (number int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.fates = append(b.fates, rolledBack)
	return len(b.fates) - 1
}

func (b *books) note(number int, now fate) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.fates[number] = now
}

func (b *books) audit(accounts []account) error {
	total, copies, touched := 0, make([]int, bankAccounts), make([]int, len(b.fates))
	for _, a := range accounts {
		total += a.Balance
		copies[a.Number]++
		for _, number := range a.Transfers {
			touched[number]++
		}
	}
	for number, count := range copies {
		if count != 1 {
			return fmt.Errorf("account %d exists %d times", number, count)
		}
	}
	if total != bankAccounts*openingBalance {
		return fmt.Errorf("the total has changed from %d to %d", bankAccounts*openingBalance, total)
	}
	for number, count := range touched {
		said := b.fates[number]
		if turnedOut := map[int]fate{0: rolledBack, 2: committed}[count]; turnedOut == "" || said != unknown && said != turnedOut {
			return fmt.Errorf("transfer %d was reported %s, and has changed %d accounts", number, said, count)
		}
	}
	return nil
}

func TestTheAuditCatchesEachBrokenPromise(t *testing.T) {
	for want, spoil := range map[string]func(a []account) []account{
		"<nil>":                          func(a []account) []account { return a },
		"exists 0 times":                 func(a []account) []account { return a[1:] },
		"exists 2 times":                 func(a []account) []account { return append(a, account{}) },
		"total has changed":              func(a []account) []account { a[0].Balance++; return a },
		"committed, and has changed 0":   func(a []account) []account { a[0].Transfers, a[1].Transfers = nil, nil; return a },
		"rolled back, and has changed 2": func(a []account) []account { a[2].Transfers, a[3].Transfers = []int{1}, []int{1}; return a },
		"unknown, and has changed 1":     func(a []account) []account { a[2].Transfers = []int{2}; return a },
	} {
		accounts := make([]account, bankAccounts)
		for i := range accounts {
			accounts[i] = account{Number: i, Balance: openingBalance}
		}
		accounts[0].Transfers, accounts[1].Transfers = []int{0}, []int{0}
		b := &books{fates: []fate{committed, rolledBack, unknown}}
		if err := b.audit(spoil(accounts)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
