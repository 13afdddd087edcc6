package trace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/store"
)

const (
	usualPoolEntries = 100
	maxPoolBytes     = 256 << 20 // pools are held in memory
	maxPoolParts     = 4_000_000
)

// readPools reads AIPerf's random_pool: each request joins one random row of every file.
func (l *loader) readPools(files []string) error {
	l.format = "AIPerf random pool"
	r := poolReader{rowReader: newRowReader(l)}
	pools := make([][]poolEntry, len(files))
	for i, file := range files {
		var err error
		pools[i], err = r.readPool(file)
		if err != nil {
			return err
		}
	}
	l.file = l.options.File
	random := rng.New(l.key.Name("pool"))
	var joined row
	for range cmp.Or(l.options.Pool, usualPoolEntries) {
		joined.reset(1)
		for _, pool := range pools {
			picked := &pool[random.IntN(len(pool))]
			joined.line = picked.line
			joined.reply.Len = max(joined.reply.Len, picked.output)
			joined.prompt = appendOnNewLine(joined.prompt, picked.prompt)
		}
		if err := l.add(&joined, ""); err != nil {
			return err
		}
	}
	return nil
}

var lineBreak = &call.Body{Text: "\n"}

func appendOnNewLine(prompt, more []call.Segment) []call.Segment {
	if len(prompt) > 0 && more[0].Body != nil && more[0].Body.Media == nil {
		prompt = append(prompt, call.Segment{ID: hashText(call.User, lineBreak.Text), Len: 1, Body: lineBreak})
	}
	return append(prompt, more...)
}

func (l *loader) folderFiles() (files []string, err error) {
	entries, err := os.ReadDir(l.file)
	if err != nil {
		return nil, l.errorAt(0, "", "cannot be read: %v", err)
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if name == "summary.json" {
			return nil, l.errorAt(0, "", "this results folder has no %s to replay", store.SessionsFile)
		}
		if !entry.IsDir() && strings.Contains(name, ".json") && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(l.file, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, l.errorAt(0, "", "is a folder with neither a recorded run (%s) nor JSON files; name a trace file", store.SessionsFile)
	}
	return files, nil
}

type poolEntry struct {
	line   int
	output int32
	prompt []call.Segment
}

type poolReader struct {
	*rowReader
	bytesHeld, partsHeld int
}

func (r *poolReader) readPool(path string) (pool []poolEntry, err error) {
	f, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r.file = path
	for r.err == nil {
		raw, err := f.NextObject()
		if err != nil {
			err = ignoreEOF(err)
			if err == nil && len(pool) == 0 {
				err = r.errorAt(0, "", "holds no prompts")
			}
			return pool, err
		}
		r.bytesHeld += len(raw)
		if r.bytesHeld > maxPoolBytes {
			return nil, f.Errorf("", "the pools are larger than the limit of %d MiB", maxPoolBytes>>20)
		}
		if err := checkValueCount(string(raw)); err != nil {
			return nil, f.Errorf("", "this object is too large: %v", err)
		}
		r.line = f.Line()
		r.naming.readObject(&r.cells, gjson.ParseBytes(raw))
		if r.cells.has(timeField) && r.options.Pool == 0 {
			return nil, f.Errorf("", "this folder began as pools of prompts, but this row has a time; to replay a trace, name its file")
		}
		if r.readRequest() && len(r.request.prompt) > 0 {
			r.partsHeld += 1 + len(r.request.prompt)
			if r.partsHeld > maxPoolParts {
				return nil, f.Errorf("", "the pools have more than the limit of %d rows and pieces of text", maxPoolParts)
			}
			pool = append(pool, poolEntry{r.line, r.request.reply.Len, slices.Clone(r.request.prompt)})
		}
	}
	return nil, r.err
}
