package shardbench

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/study"
)

const (
	readyFolder = "ready"
	saltFile    = "salt"
	// startDelay leaves every shard time to see the last one's ready file.
	startDelay   = 3 * time.Second
	pollInterval = 200 * time.Millisecond
	readyTimeout = 15 * time.Minute
)

// A readyFile tells the other shards since when a shard has been ready, or why it will not start.
type readyFile struct {
	Format int       `json:"format"`
	Host   string    `json:"host"`
	Ready  time.Time `json:"ready,omitzero"`
	Error  string    `json:"error,omitempty"`
}

func readyFileName(index int) string { return fmt.Sprint(index, ".json") }

// readReadyFile returns a blank file where there is none.
func readReadyFile(dir string, index int) (file readyFile) {
	_ = store.ReadJSON(filepath.Join(dir, shardsFolder, readyFolder, readyFileName(index)), &file, study.Format)
	return file
}

// readyFiles returns the existing ready files of the wanted shards. Listing
// the folder first makes a network file system look afresh.
func (b *Bench) readyFiles(want func(index int) bool) map[int]readyFile {
	entries, _ := os.ReadDir(b.path(readyFolder))
	files := map[int]readyFile{}
	for _, entry := range entries {
		var index int
		if _, err := fmt.Sscanf(entry.Name(), "%d.json", &index); err == nil && want(index) {
			files[index] = readReadyFile(b.Dir, index)
		}
	}
	return files
}

// StartError returns why some shard will not start, if one has said so.
func (b *Bench) StartError() error {
	if b.Begun() {
		return nil
	}
	files := b.readyFiles(func(int) bool { return true })
	for index := range b.Shards {
		if file := files[index]; file.Error != "" {
			return badinput.Errorf("shard %d/%d could not start on %s: %s", index, b.Shards, file.Host, file.Error)
		}
	}
	return nil
}

// ClearReadyFiles forgets an earlier attempt that sent nothing.
func (b *Bench) ClearReadyFiles() error { return os.RemoveAll(b.path(readyFolder)) }

// A startBarrier lets one shard agree on a start time and a salt with the others. No shard is the leader.
type startBarrier struct {
	*Bench
	index    int
	onStatus func(string)
}

// salt is fresh for each benchmark and the same in all its shards, so that a shared prefix has one text.
func (sb startBarrier) salt() (rng.Key, error) {
	occasion := []byte(sb.Scenario.Server.StartAt.Time().UTC().Format(time.RFC3339Nano))
	if sb.Scenario.Server.StartAt == "" {
		path := sb.path(saltFile)
		createErr := atomicfile.Create(path, atomicfile.Bytes([]byte(rand.Text()))) // the first to come draws it
		var err error
		occasion, err = os.ReadFile(path)
		if err != nil {
			return 0, cmp.Or(createErr, err)
		}
	}
	return rng.Root(0).Name(string(occasion)), nil
}

func (sb startBarrier) write(file readyFile) error {
	file.Format = study.Format
	file.Host, _ = os.Hostname()
	file.Host = cmp.Or(os.Getenv("SLURMD_NODENAME"), file.Host)
	return atomicfile.Replace(sb.path(readyFolder, readyFileName(sb.index)), atomicfile.JSON(file))
}

// withdraw replaces the shard's ready file with the reason for which it will not start.
func (sb startBarrier) withdraw(ctx context.Context, cause error) {
	var file readyFile
	if cause != nil && ctx.Err() == nil {
		file.Error = cause.Error()
	}
	_ = sb.write(file) // the cause is reported anyway
}

// wait returns the instant at which all start: server.start_at, or shortly after the last is ready.
func (sb startBarrier) wait(ctx context.Context) (time.Time, error) {
	if err := sb.write(readyFile{Ready: time.Now()}); err != nil || sb.Scenario.Server.StartAt != "" {
		return sb.Scenario.Server.StartAt.Time(), err
	}
	if sb.onStatus != nil {
		sb.onStatus(fmt.Sprintf("waiting for all %d shards to be ready in %s", sb.Shards, sb.Dir))
	}
	ready := make([]time.Time, sb.Shards)
	for end := time.Now().Add(readyTimeout); ; {
		for index, file := range sb.readyFiles(func(i int) bool { return i >= 0 && i < sb.Shards && ready[i].IsZero() }) {
			ready[index] = file.Ready
		}
		absent := slices.IndexFunc(ready, time.Time.IsZero)
		if absent < 0 {
			return slices.MaxFunc(ready, time.Time.Compare).Add(startDelay), nil
		}
		if time.Now().After(end) {
			return time.Time{}, badinput.Errorf("shard %d/%d was not ready after %v, so nothing was sent; start them all with one shared --out, or give each the same server.start_at", absent, sb.Shards, readyTimeout)
		}
		if !clock.Sleep(ctx, pollInterval) {
			return time.Time{}, ctx.Err()
		}
	}
}
