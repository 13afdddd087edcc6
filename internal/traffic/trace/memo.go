package trace

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/loadline/loadline/internal/traffic/trace/spool"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// Coding-agent sessions take seconds to parse and little memory once parsed, and a study opens
// them for each of its runs. So the last few that were loaded are kept.
var memos struct {
	sync.Mutex
	recent []*memo
}

const maxMemos, maxMemoBytes = 8, 16 << 20

// A memo is a trace as it was when its loading had finished. Nothing in it changes afterwards.
type memo struct {
	name    string
	loader  loader // without its spools and buffers
	keys    []int64
	records [][]byte
}

// load reads and checks the whole trace, unless a memo has it.
func (l *loader) load() error {
	name := l.memoName()
	if m := findMemo(name); m != nil {
		return m.restore(l)
	}
	if err := l.read(); err != nil {
		return err
	}
	if err := l.finish(); err != nil || l.format != agentSessions || name == "" {
		return err
	}
	return l.keepMemo(name)
}

// memoName differs for any two loads that could give different sessions. It is empty if the files cannot be identified.
func (l *loader) memoName() string {
	options, _ := json.Marshal(l.options) // It holds only plain values.
	name := fmt.Sprint(l.key, string(options))
	files, err := l.folderFiles()
	if err != nil {
		files = []string{l.file}
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			return ""
		}
		name += fmt.Sprintf("\n%s %d %d", file, info.Size(), info.ModTime().UnixNano())
	}
	return name
}

func findMemo(name string) *memo {
	memos.Lock()
	defer memos.Unlock()
	if i := slices.IndexFunc(memos.recent, func(m *memo) bool { return m.name == name }); i >= 0 {
		return memos.recent[i]
	}
	return nil
}

func (l *loader) keepMemo(name string) error {
	m, size := &memo{name: name, loader: *l}, 0
	m.loader.turns, m.loader.sessions = spool.Spool{}, spool.Spool{}
	m.loader.objects, m.loader.encoder = nil, encoder{}
	m.loader.checker, m.loader.scratch = assembler{}, workload.Session{}
	err := each(&l.sessions, func(key int64, record []byte) error {
		size += len(record)
		if size <= maxMemoBytes {
			m.keys = append(m.keys, key)
			m.records = append(m.records, slices.Clone(record))
		}
		return nil
	})
	if err != nil || size > maxMemoBytes {
		return err
	}
	memos.Lock()
	defer memos.Unlock()
	memos.recent = append(memos.recent[max(0, len(memos.recent)+1-maxMemos):], m)
	return nil
}

func (m *memo) restore(l *loader) error {
	options := l.options
	*l = m.loader
	l.options = options
	l.literal.options = options
	for i, record := range m.records {
		if err := l.sessions.Add(m.keys[i], record); err != nil {
			return err
		}
	}
	return nil
}
