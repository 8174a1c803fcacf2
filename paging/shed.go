package paging

// shed has the owners of caches give memory back: all of it while anybody
// waits, and otherwise, once memory is half full, what exceeds a fair share.
func (b *budget) shed() {
	var keepBytes int64
	switch {
	case b.cachedBytes == 0:
		return
	case b.waiting.Len() > 0 || b.readers.Len() > 0:
	case b.StoredBytes > b.LimitBytes/2 && b.cachedBytes > b.LimitBytes*7/16:
		keepBytes = b.LimitBytes / 4 / int64(len(b.caches))
	default:
		return
	}
	for _, account := range b.caches {
		if account.cachedBytes > keepBytes {
			b.noteCache(account, 0)
			account.owner.Post(Shed{keepBytes})
		}
	}
	b.caches = forgetCaches(b.caches)
}

func (b *budget) noteCache(account *Account, bytes int64) {
	b.cachedBytes += bytes - account.cachedBytes
	if account.cachedBytes = bytes; bytes == 0 || account.listed {
		return
	}
	if len(b.caches) >= b.pruneAt {
		b.caches = forgetCaches(b.caches)
		b.pruneAt = 2*len(b.caches) + 64
	}
	account.listed, b.caches = true, append(b.caches, account)
}

// forgetCaches drops those that are empty.
func forgetCaches(caches []*Account) []*Account {
	kept := caches[:0]
	for _, account := range caches {
		if account.listed = account.cachedBytes > 0; account.listed {
			kept = append(kept, account)
		}
	}
	clear(caches[len(kept):])
	return kept
}
