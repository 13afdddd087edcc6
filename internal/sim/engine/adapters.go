package engine

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
)

// AdapterSlots are one rank's LoRA adapters: those in its GPU slots, those in CPU memory, and those of a batch.
//
// A scheduler uses the batch's set twice in a step. To admit, it adds the requests that run and asks HasRoomFor of each
// that waits. Once it has chosen the step, it adds exactly the requests that take part, and calls Charge.
type AdapterSlots struct {
	*latency.LoRA
	engine *Engine
	byKey  map[uint64]*adapter

	gpu, host adapterCache

	batch     []*adapter
	batchSize int   // in the unit of adapter.size
	batchID   int64 // rises with each Clear

	// parked counts the requests that wait with their adapters, and wanted lists those adapters. See parking.go.
	parked int
	wanted list.List[adapter]
	turns  int64
}

// An adapter is one adapter as one rank knows it.
type adapter struct {
	latency.AdapterPrice
	name string // empty for the base model, where that takes a slot
	// size is its rank if the engine packs adapters, and otherwise 1.
	size    int
	inBatch int64 // the batchID of the last set that had it

	onGPU, onHost cacheEntry

	parked requestHeap
	wanted list.Link[adapter]
}

func newAdapterSlots(e *Engine) *AdapterSlots {
	l := e.replica.LoRA
	if l == nil || len(l.Served) == 0 {
		return nil
	}
	unit := 1
	if l.Packs {
		unit = l.SlotRank
	}
	return &AdapterSlots{
		LoRA: l, engine: e, byKey: map[uint64]*adapter{}, batchID: 1,
		gpu:  adapterCache{size: l.Slots * unit, entry: func(a *adapter) *cacheEntry { return &a.onGPU }},
		host: adapterCache{size: l.HostSlots * unit, entry: func(a *adapter) *cacheEntry { return &a.onHost }},
	}
}

// find returns the rank's state for a call's adapter, or nil if the call needs no slot.
func (s *AdapterSlots) find(c *call.Call) *adapter {
	if c.Adapter == 0 && !s.BaseTakesSlot {
		return nil
	}
	a := s.byKey[c.Adapter]
	if a == nil {
		a = s.newAdapter(c.Record.Adapter)
		s.byKey[c.Adapter] = a
	}
	return a
}

// newAdapter makes the state of an adapter at its first request. A server loads its adapters as it starts, so
// a cache that has room for them all is taken to have held this one all along.
func (s *AdapterSlots) newAdapter(name string) *adapter {
	a := &adapter{name: name, size: 1}
	if name == "" {
		return a
	}
	entry, i := s.Served.Find(name)
	a.AdapterPrice = s.Price(entry, entry.RankOf(i))
	if s.Packs {
		a.size = entry.RankOf(i)
	}
	if s.Count <= s.HostSlots {
		s.host.touch(a)
	}
	if s.Count <= s.Slots {
		s.gpu.touch(a)
	}
	return a
}

// Clear empties the batch's set.
func (s *AdapterSlots) Clear() {
	s.batch, s.batchSize = s.batch[:0], 0
	s.batchID++
}

// An AdapterUse is a request's adapter. Unlike the request, it stays valid after Drop.
type AdapterUse struct {
	adapter *adapter
	// turn is the request's place in an FCFS queue once it has been parked, and otherwise 0.
	turn int64
}

// Add puts a request's adapter in the batch's set.
func (s *AdapterSlots) Add(use AdapterUse) {
	if a := use.adapter; a != nil && a.inBatch != s.batchID {
		a.inBatch = s.batchID
		s.batch = append(s.batch, a)
		s.batchSize += a.size
	}
}

// HasRoomFor reports whether a waiting request's adapter is in the batch's set, or could join it.
// If not, the request's time from now until it is next asked about counts as waiting for a slot.
func (s *AdapterSlots) HasRoomFor(r *Request) bool {
	room := s.hasRoom(r.Adapter.adapter)
	if room == r.lacksSlot {
		r.endWait()
		r.lacksSlot = !room
		r.beginWait()
	}
	return room
}

func (s *AdapterSlots) hasRoom(a *adapter) bool {
	return a == nil || a.inBatch == s.batchID || s.batchSize+a.size <= s.gpu.size
}

// LacksSlot reports whether HasRoomFor last found no room for the request.
func (r *Request) LacksSlot() bool { return r.lacksSlot }

// Charge adds the cost of the set's adapters to the step, and loads those that are not on the GPU.
func (s *AdapterSlots) Charge(b *latency.Batch) {
	if s.batchSize > s.gpu.size {
		panic("engine: a step has more adapters than slots")
	}
	builtIn, stall := false, clock.Time(0)
	for _, a := range s.batch {
		b.Adapters.Add(a.Step)
		builtIn = builtIn || a.BuiltIn
		stall += s.load(a)
	}
	if builtIn {
		b.Adapters.Add(s.FixedCost())
	}
	// Those of the batch are now the most recently used, so none of them is evicted.
	for a := s.gpu.evict(); a != nil; a = s.gpu.evict() {
		s.engine.countMoves(a, result.AdapterMoves{Evictions: 1})
	}
	for a := s.host.evict(); a != nil; a = s.host.evict() {
		if a.onGPU.held {
			s.gpu.remove(a)
			s.engine.countMoves(a, result.AdapterMoves{Evictions: 1})
		}
	}
	s.engine.loadStall = max(s.engine.loadStall, min(stall, clock.Never/4)) // The ranks load side by side.
}

// load marks an adapter as used, and returns the time that it takes to load.
func (s *AdapterSlots) load(a *adapter) (stall clock.Time) {
	onGPU := s.gpu.touch(a)
	if a.name == "" {
		return 0
	}
	if !s.host.touch(a) {
		stall += a.Read
		s.engine.adapterLog.DiskLoads++
	}
	if !onGPU {
		stall += a.Copy
		s.engine.adapterLog.Loads++
		s.engine.countMoves(a, result.AdapterMoves{Loads: 1})
	}
	return stall
}

// An AdapterLog counts the loads of all the engines that share it.
type AdapterLog struct {
	Loads, DiskLoads int64
	Stalled          clock.Time
	ByName           map[string]result.AdapterMoves
}

// LogAdapters has a new engine and its siblings count their loads in log.
func (e *Engine) LogAdapters(log *AdapterLog) { e.adapterLog = log }

func (e *Engine) countMoves(a *adapter, more result.AdapterMoves) {
	log := e.adapterLog
	if a.name == "" {
		return
	}
	if log.ByName == nil {
		log.ByName = map[string]result.AdapterMoves{}
	}
	moves := log.ByName[a.name]
	moves.Loads += more.Loads
	moves.Evictions += more.Evictions
	log.ByName[a.name] = moves
}

// serves reports whether the engine has the adapter that a call asks for.
func (e *Engine) serves(c *call.Call) bool {
	if e.replica.LoRA == nil {
		return false
	}
	entry, _ := e.replica.LoRA.Served.Find(c.Record.Adapter)
	return entry != nil
}

// HoldsAdapter reports whether the adapter with this key is in a GPU slot of any rank.
func (e *Engine) HoldsAdapter(key uint64) bool {
	for _, rank := range e.ranks {
		if s := rank.Adapters; s != nil {
			if a := s.byKey[key]; a != nil && a.onGPU.held || a == nil && s.Count <= s.Slots {
				return true
			}
		}
	}
	return false
}
