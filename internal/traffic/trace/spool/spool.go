// Package spool sorts more records than fit in memory. What does not fit goes
// to a temporary file in sorted runs, which a Cursor merges.
package spool

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	defaultMemory = 24 << 20
	entrySize     = 24
	runBuffer     = 32 << 10
)

// A Spool holds records in order of key, and equal keys in order of arrival.
// Add everything, then read with any number of cursors. The zero value is ready.
type Spool struct {
	// MemoryBytes is how much is held before it goes to disk; 0 means 24 MiB.
	MemoryBytes int

	data    []byte
	entries []entry
	count   int

	file *os.File
	runs []int64 // where each ends in the file
}

type entry struct {
	key        int64
	start, end int
}

// Add copies a record in.
func (s *Spool) Add(key int64, record []byte) error {
	if len(s.data)+len(record) > cap(s.data) { // doubling copies far less than append's own growth
		s.data = slices.Grow(s.data, max(len(s.data), len(record)))
	}
	s.entries = append(s.entries, entry{key, len(s.data), len(s.data) + len(record)})
	s.data = append(s.data, record...)
	s.count++
	if len(s.data)+entrySize*len(s.entries) < cmp.Or(s.MemoryBytes, defaultMemory) {
		return nil
	}
	return diskError(s.spill())
}

// Len is the number of records.
func (s *Spool) Len() int { return s.count }

func (s *Spool) sort() {
	order := func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), a.start-b.start, a.end-b.end) }
	if !slices.IsSortedFunc(s.entries, order) {
		slices.SortFunc(s.entries, order)
	}
}

func (s *Spool) spill() (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "loadline-trace-")
		if err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file can be removed, not even a crash leaves it behind
	}
	s.sort()
	w := bufio.NewWriterSize(s.file, 8*runBuffer)
	for _, e := range s.entries {
		head := binary.AppendVarint(w.AvailableBuffer(), e.key)
		_, _ = w.Write(binary.AppendUvarint(head, uint64(e.end-e.start)))
		_, _ = w.Write(s.data[e.start:e.end]) // Flush reports any failure
	}
	if err := w.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.runs = append(s.runs, end)
	s.data = s.data[:0]
	s.entries = s.entries[:0]
	return err
}

// Close frees the memory and the file.
func (s *Spool) Close() error {
	file := s.file
	*s = Spool{MemoryBytes: s.MemoryBytes}
	if file == nil {
		return nil
	}
	defer os.Remove(file.Name())
	return file.Close()
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("a large trace is sorted in the temporary folder (set TMPDIR to choose another): %w", err)
}

// A Cursor reads a spool from its start.
type Cursor struct {
	spool   *Spool
	next    int // in memory
	runs    runHeap
	started bool
}

// Cursor returns a new cursor. Nothing may be added afterwards.
func (s *Spool) Cursor() (*Cursor, error) {
	c := &Cursor{spool: s}
	if s.file == nil {
		s.sort()
		return c, nil
	}
	if len(s.entries) > 0 {
		if err := s.spill(); err != nil {
			return nil, diskError(err)
		}
	}
	s.data, s.entries = nil, nil
	var start int64
	for i, end := range s.runs {
		r := &run{index: i, from: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), runBuffer)}
		if err := r.advance(); err != nil {
			return nil, diskError(err)
		}
		c.runs = append(c.runs, r)
		start = end
	}
	heap.Init(&c.runs)
	return c, nil
}

// Next returns the next record, which is good until the next call, or io.EOF.
func (c *Cursor) Next() (key int64, record []byte, err error) {
	if c.next < len(c.spool.entries) {
		e := c.spool.entries[c.next]
		c.next++
		return e.key, c.spool.data[e.start:e.end], nil
	}
	if c.started && len(c.runs) > 0 {
		switch err := c.runs[0].advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&c.runs)
		case err != nil:
			return 0, nil, diskError(err)
		default:
			heap.Fix(&c.runs, 0)
		}
	}
	c.started = true
	if len(c.runs) == 0 {
		return 0, nil, io.EOF
	}
	return c.runs[0].key, c.runs[0].record, nil
}

type run struct {
	index  int
	from   *bufio.Reader
	key    int64
	record []byte
}

func (r *run) advance() (err error) {
	r.key, err = binary.ReadVarint(r.from)
	if err != nil {
		return err
	}
	size, err := binary.ReadUvarint(r.from)
	if err != nil {
		return err
	}
	r.record = slices.Grow(r.record[:0], int(size))[:size]
	_, err = io.ReadFull(r.from, r.record)
	return err
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeap) Less(i, j int) bool {
	return h[i].key < h[j].key || h[i].key == h[j].key && h[i].index < h[j].index
}
func (h *runHeap) Push(r any) { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
