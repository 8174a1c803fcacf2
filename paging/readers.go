package paging

// lastingShare keeps stalled clients from taking the memory with which queues drain.
const lastingShare = 4

func (b *budget) serveReaders() {
	for b.lasting.Len() > 0 && (b.lastingBytes == 0 || b.lastingBytes+(*b.lasting.At(0)).NeedBytes <= b.LimitBytes/lastingShare) {
		r := b.lasting.Pop()
		b.lastingBytes += r.NeedBytes
		b.readers.Push(r)
	}
	for b.readers.Len() > 0 && (*b.readers.At(0)).NeedBytes <= b.unusedBytes() {
		r := b.readers.Pop()
		bytes := r.NeedBytes
		if !r.Lasting {
			bytes += min(r.ExtraBytes, (b.unusedBytes()-r.NeedBytes)/int64(2+b.readers.Len()))
		}
		b.CreditBytes += bytes
		r.Account.creditBytes += bytes
		r.Account.owner.Post(Grant{r, bytes})
	}
}

func (b *budget) dropReaders(account *Account) {
	for range b.lasting.Len() {
		if r := b.lasting.Pop(); r.Account != account {
			b.lasting.Push(r)
		}
	}
	for range b.readers.Len() {
		if r := b.readers.Pop(); r.Account != account {
			b.readers.Push(r)
		} else if r.Lasting {
			b.lastingBytes -= r.NeedBytes
		}
	}
}
