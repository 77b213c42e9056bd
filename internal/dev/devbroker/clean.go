package devbroker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	cleaningInterval = 10 * time.Minute

	// partitionsFolder is kfake's. It has a folder of segments for each partition.
	partitionsFolder = "partitions"
	// backupFolder exists only while partitionsFolder may be incomplete, and is itself always complete.
	backupFolder  = "partitions.before-cleaning"
	scratchFolder = "partitions.scratch"
)

func (b *Broker) cleanUntilClosed(ctx context.Context) {
	for {
		select {
		case <-time.After(cleaningInterval):
			b.clean()
		case <-ctx.Done():
			return
		}
	}
}

// clean compacts topics and expires records. kfake's own timer for this does
// not start again after a restart, and it deletes a partition's files before
// it writes the new ones, so a kill in between would lose the partition.
//
// Clients get no replies while this runs. So every record that a client was told is stored is
// also in the backup.
func (b *Broker) clean() {
	b.listener.replies.Lock()
	defer b.listener.replies.Unlock()
	err := backUp(b.dir)
	if err == nil {
		b.cluster.Compact()
		err = errors.Join(keepEndOffsets(b.dir), dropBackup(b.dir))
	}
	if err != nil {
		b.logger.Warn("embedded broker: compacting topics and expiring records failed", "error", err)
	}
}

// backUp makes hard links, which take no space and include what is appended to the files later.
func backUp(dir string) error {
	live, scratch := filepath.Join(dir, partitionsFolder), filepath.Join(dir, scratchFolder)
	if err := errors.Join(os.MkdirAll(live, 0o700), os.RemoveAll(scratch)); err != nil {
		return err
	}
	err := fs.WalkDir(os.DirFS(live), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(filepath.Join(scratch, name), 0o700)
		}
		return os.Link(filepath.Join(live, name), filepath.Join(scratch, name))
	})
	if err != nil {
		return err
	}
	return os.Rename(scratch, filepath.Join(dir, backupFolder))
}

func dropBackup(dir string) error {
	scratch := filepath.Join(dir, scratchFolder)
	if err := os.Rename(filepath.Join(dir, backupFolder), scratch); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// undoUnfinishedCleaning puts back the partitions if a kill cut clean short.
func undoUnfinishedCleaning(dir string) error {
	live, backup := filepath.Join(dir, partitionsFolder), filepath.Join(dir, backupFolder)
	if _, err := os.Stat(backup); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.RemoveAll(live); err != nil {
		return err
	}
	return os.Rename(backup, live)
}

// keepEndOffsets makes sure that no cleaned partition gives out an offset a second time after a restart.
func keepEndOffsets(dir string) error {
	partitions, err := os.ReadDir(filepath.Join(dir, backupFolder))
	for _, partition := range partitions {
		name := partition.Name()
		err = errors.Join(err, keepEndOffset(filepath.Join(dir, partitionsFolder, name), filepath.Join(dir, backupFolder, name)))
	}
	return err
}

func keepEndOffset(live, backup string) error {
	untouched := func(segment string) bool {
		now, nowErr := os.Stat(filepath.Join(live, segment+".dat"))
		before, beforeErr := os.Stat(filepath.Join(backup, segment+".dat"))
		return nowErr == nil && beforeErr == nil && os.SameFile(now, before)
	}
	last := lastSegment(backup)
	if last == "" || untouched(last) {
		return nil
	}
	// kfake trusts the end offset from its last clean stop if the files have the same sizes as
	// then. After compaction they can have those sizes by chance.
	if err := os.RemoveAll(filepath.Join(live, "snapshot.json")); err != nil {
		return err
	}
	if left := lastSegment(live); left != "" && !untouched(left) {
		return nil // It was compacted, and that keeps the last batch.
	}
	// Every record has expired, and kfake would start again from offset zero. Putting the last
	// segment back keeps the end offset. kfake loads it at the next start, and expires it again at
	// once.
	return errors.Join(
		os.Link(filepath.Join(backup, last+".dat"), filepath.Join(live, last+".dat")),
		os.Link(filepath.Join(backup, last+".idx"), filepath.Join(live, last+".idx")))
}

// lastSegment names a partition's newest segment that has records, or is empty.
func lastSegment(partition string) (last string) {
	files, _ := os.ReadDir(partition) // A folder that cannot be read has none.
	highest := int64(-1)
	for _, file := range files {
		name, isSegment := strings.CutSuffix(file.Name(), ".dat")
		base, err := strconv.ParseInt(name, 10, 64)
		if !isSegment || err != nil || base < highest {
			continue
		}
		if info, err := os.Stat(filepath.Join(partition, file.Name())); err == nil && info.Size() > 0 {
			last, highest = name, base
		}
	}
	return last
}
