// Package tiers builds the stores of KV below a cluster's GPUs from its scenario, and prices and reports them.
package tiers

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Set is a cluster's tiers. It gives each replica its stack, and adds up their figures.
type Set struct {
	loop         *clock.Loop
	settings     *scenario.Offload
	kinds        []*tierKind
	promptTokens int64
}

// A tierKind is one tier of the scenario: one store if it is shared, and else one for each replica.
type tierKind struct {
	*scenario.Tier
	figures result.Tier
	stores  []*kv.Tier
}

// New returns a cluster's tiers, or nil if it has none. replicas has an entry for each pool.
func New(loop *clock.Loop, cluster *scenario.Cluster, replicas map[string]*latency.Replica) (*Set, error) {
	names := cluster.TierNames()
	if len(names) == 0 {
		return nil, nil
	}
	t := &Set{loop: loop, settings: &cluster.Offload}
	for _, name := range names {
		tier := cluster.Tiers[name]
		kind := &tierKind{Tier: tier, figures: result.Tier{Name: name, Shared: tier.Shared, SizeBytes: int64(*tier.Size)}}
		for _, pool := range slices.Sorted(maps.Keys(replicas)) {
			if err := kind.checkFor(pool, replicas[pool]); err != nil {
				return nil, err
			}
		}
		t.kinds = append(t.kinds, kind)
	}
	return t, nil
}

func (k *tierKind) serves(pool string) bool {
	return len(k.Pools) == 0 || slices.Contains(k.Pools, pool)
}

func (k *tierKind) checkFor(pool string, replica *latency.Replica) error {
	switch chunk := scenario.Bytes(int64(k.ChunkTokens) * replica.KVBytesPerToken); {
	case !k.serves(pool):
	case chunk == 0:
		return badinput.Field(&k.Size, "the model has no KV for each token, so a tier has nothing to hold; name a model with attention layers")
	case *k.Size < chunk:
		return badinput.Field(&k.Size, "%v is smaller than one chunk: %d tokens of this model take %v; raise the size or lower chunk_tokens", *k.Size, k.ChunkTokens, chunk)
	}
	return nil
}

// store returns the shared store, or a new one.
func (k *tierKind) store(loop *clock.Loop) *kv.Tier {
	if k.Shared && len(k.stores) > 0 {
		return k.stores[0]
	}
	reads := kv.NewLink(loop, clock.Time(k.Latency), float64(k.Bandwidth), k.Concurrency)
	writes := reads
	if k.WriteBandwidth > 0 {
		writes = kv.NewLink(loop, clock.Time(k.Latency), float64(k.WriteBandwidth), k.Concurrency)
	}
	store := kv.NewTier(loop, kv.TierConfig{
		Bytes: int64(*k.Size), ChunkTokens: int32(k.ChunkTokens), Expiry: clock.Time(k.Expiry),
		Reads: reads, Writes: writes, Figures: &k.figures,
	})
	k.stores = append(k.stores, store)
	return store
}

// Pins counts the references that loads and writes under way hold, in all tiers.
func (t *Set) Pins() int {
	pins := 0
	for _, kind := range t.kinds {
		for _, store := range kind.stores {
			pins += store.Pins()
		}
	}
	return pins
}

// A Stack is one replica's use of the tiers.
type Stack struct {
	kv.Stack
	Settings *scenario.Offload
	set      *Set
	own      []*kv.Tier
}

// NewStack returns the tiers of a new replica of a pool, which serves the named model. It returns nil for a nil set.
func (t *Set) NewStack(pool, model string, replica *latency.Replica) *Stack {
	if t == nil {
		return nil
	}
	s := &Stack{Settings: t.settings, set: t}
	s.Salt = kv.Key(rng.Root(0).Name(model))
	s.BytesPerToken, s.StateBytes = replica.KVBytesPerToken, replica.StateBytes
	// What waits to be written is still in GPU memory, so there cannot be more of it than that holds.
	s.WriteBuffer = int64(replica.KVBlocks) * int64(replica.BlockSize) * replica.KVBytesPerToken
	first := true
	for _, kind := range t.kinds {
		if !kind.serves(pool) {
			continue
		}
		store := kind.store(t.loop)
		s.Push(store, kind.WritesThrough(first))
		first = false
		if !kind.Shared {
			s.own = append(s.own, store)
		}
	}
	return s
}

// CountPrompt adds a prompt to the tokens against which the tiers' hit rates are measured.
func (s *Stack) CountPrompt(tokens int) { s.set.promptTokens += int64(tokens) }

// ClearOwn empties the tiers that are lost with the replica.
func (s *Stack) ClearOwn() {
	for _, tier := range s.own {
		tier.Clear()
	}
}
