package ingest

import "schemagate/internal/contract"

// footprint is the memory that checking a batch has come to need, and how much of that is claimed.
type footprint struct {
	// retired is the size of the arena's earlier chunks, which encoded records still point into.
	retired                    int
	claimedWork, claimedListed int
}

// reserve claims what the records will usually need, so that a request is refused before it is checked.
func (b *batch) reserve(sentBytes int) error {
	if err := b.request.hold(encodedCopies*sentBytes, 0); err != nil {
		return err
	}
	b.footprint.claimedWork = encodedCopies * sentBytes
	return nil
}

// claimGrowth claims what defaults and violations have added to that.
func (b *batch) claimGrowth(encodedBytes int) error {
	f := &b.footprint
	work := max(f.retired+len(b.arena)+encodedBytes-f.claimedWork, 0)
	listed := max(violationCopies*b.listedBytes-f.claimedListed, 0)
	if work+listed == 0 {
		return nil
	}
	f.claimedWork, f.claimedListed = f.claimedWork+work, f.claimedListed+listed
	return b.request.hold(work, listed)
}

// makeRoom starts a new chunk in place of growing a large arena. Encoded records
// keep every outgrown copy alive, which would come to five times their size.
func (b *batch) makeRoom(record *contract.Record) {
	const chunkBytes, slack = 1 << 20, 1 << 10
	needed := len(record.Key.Bytes) + len(record.Value.Bytes) + slack
	if cap(b.arena)-len(b.arena) >= needed || len(b.arena)+needed <= chunkBytes/8 {
		return
	}
	b.footprint.retired += cap(b.arena)
	b.arena = make([]byte, 0, max(needed, min(chunkBytes, 4*cap(b.arena))))
}
