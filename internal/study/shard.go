package study

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
)

// MaxShards bounds how finely a study is divided.
const MaxShards = 1_000_000

// A Shard is every Count-th job of a study, from Index. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads i/n, in which i counts from 0.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	if badIndex != nil || badCount != nil || i < 0 || i >= n || n > MaxShards {
		return Shard{}, badinput.Errorf("write i/n, with i from 0 to n-1 and n at most %d, like 0/4", MaxShards)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// MissingShards lists the shards, of count, that have work left.
func (b *Batch) MissingShards(count int) (missing []int) {
	for index := range min(count, b.jobs.Count) {
		for job := index; job < b.jobs.Count; job += count {
			if !b.Has(job) {
				missing = append(missing, index)
				break
			}
		}
	}
	return missing
}

const shardsFolder = "shards"

// noteShard leaves the count of shards in the folder, by which a merge names those that are missing.
func (b *Batch) noteShard(shard Shard) error {
	if shard.Count <= 1 || b.Dir() == "" {
		return nil
	}
	return atomicfile.Replace(filepath.Join(b.Dir(), shardsFolder, strconv.Itoa(shard.Count)), atomicfile.Bytes(nil))
}

// CheckComplete names the shards that have yet to finish.
func (b *Batch) CheckComplete() error {
	count := 1
	for _, dir := range b.dirs {
		notes, err := os.ReadDir(filepath.Join(dir, shardsFolder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, note := range notes {
			n, _ := strconv.Atoi(note.Name())
			count = max(count, n)
		}
	}
	missing := b.MissingShards(count)
	if len(missing) == 0 {
		return nil
	}
	if err := b.CheckCurrent(); err != nil { // This build could not finish them either.
		return err
	}
	resume := fmt.Sprintf("loadline %s --resume %s", b.Definition.Kind, launchline.Quote(b.Dir()))
	if count == 1 {
		return badinput.Errorf("the %s is not finished; finish it with: %s", b.Definition.Kind, resume)
	}
	const maxNamed = 20
	var names []string
	for _, index := range missing[:min(len(missing), maxNamed)] {
		names = append(names, Shard{index, count}.String())
	}
	if len(missing) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(missing)-maxNamed))
	}
	return badinput.Errorf("missing or unfinished shards: %s; add their folders, or run each like: %s --shard %s", strings.Join(names, ", "), resume, names[0])
}
