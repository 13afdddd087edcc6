package latency

import (
	"math"

	"github.com/loadline/loadline/scenario"
)

// Hybrid says what a model with recurrent or windowed layers needs, besides
// cached KV, to reuse a prefix. It is zero for other models, and without prefix caching.
type Hybrid struct {
	// Recurrent says that a hit can end only where a recurrent state was saved.
	Recurrent bool

	// CheckpointBlocks is the size of a saved state, or of whole windows, in vLLM's one pool of blocks.
	CheckpointBlocks int
	// WindowShare is the KV that a token adds to the windowed layers, over what it adds to the others.
	WindowShare float64
	// StopsAtSharedPrefix says that vLLM also saves a state where a prompt leaves a prefix that it found cached without one.
	StopsAtSharedPrefix bool

	// StateSlots is the size of SGLang's pool of states, on each rank.
	StateSlots int
}

// StatesCrowdCacheCode is the code of the warning that the states of the largest batch leave no room for its KV.
const StatesCrowdCacheCode = "states-crowd-cache"

// sglangSlotsPerRequest is how many states SGLang sets aside for each running request when its radix cache is on.
const sglangSlotsPerRequest = 5

// hybridBlockSize enlarges a block as vLLM does, until one attention layer's block holds one recurrent layer's state.
func (m *Machine) hybridBlockSize(tokens int) int {
	s := &m.Model
	if m.Engine != scenario.VLLM || s.Recurrent.Layers == 0 {
		return tokens
	}
	cache := s.Cache(m.TP)
	stateTokens := cache.Recurrent / float64(s.Recurrent.Layers) / (cache.PerToken / float64(s.Attention.Layers))
	return tokens * int(math.Ceil(stateTokens/float64(tokens)))
}

// CanHandOverTo is false if vLLM would have to move cached recurrent states between blocks of two sizes, which its NIXL connector refuses.
func (r *Replica) CanHandOverTo(decode *Replica) bool {
	return r.Machine.Engine != scenario.VLLM || !r.Hybrid.Recurrent && !decode.Hybrid.Recurrent || r.BlockSize == decode.BlockSize
}

// sglangStatePool sizes the pool that SGLang sets aside for recurrent states, and lowers the
// batch cap to what it holds. It returns how many tokens of KV the pool displaces.
func (r *Replica) sglangStatePool(e *scenario.Engine, capacity int) (displaced int) {
	m := r.Machine
	cache := m.loaded().Cache(m.TP)
	slotTokens, perRequest := cache.Recurrent/cache.PerToken, 1
	if e.PrefixCaching {
		perRequest = sglangSlotsPerRequest
	}
	ratio := e.SGLang.StateRatio
	room := int(float64(capacity) * ratio / (1 + ratio) / slotTokens / float64(perRequest+m.Drafts))
	requests := max(1, room)
	sizedByBatch := !e.PrefixCaching && e.MaxSeqs > 0 // The pool is then just large enough.
	left := capacity - int(slotTokens*float64(e.MaxSeqs*(1+m.Drafts)))
	switch {
	case sizedByBatch && left >= e.MaxSeqs*minCacheTokens:
		requests = e.MaxSeqs
	case sizedByBatch && requests < e.MaxSeqs:
		r.Notices.Warnf(StatesCrowdCacheCode, "The recurrent states of %d running requests of %v would leave SGLang almost no KV cache, so %d run at a time here; "+
			"lower engine.max_num_seqs, or raise engine.sglang.mem_fraction_static.", e.MaxSeqs, m, requests)
	case requests < m.MaxSeqs:
		r.Notices.Notef("state-pool-limits-batch", "SGLang's pool of recurrent states holds %d running requests of %v; engine.sglang.mamba_full_memory_ratio sizes it.", requests, m)
	}
	if sizedByBatch {
		requests = min(requests, e.MaxSeqs)
	}
	if requests < m.MaxSeqs {
		m.MaxSeqs, r.MaxSeqs = requests, requests*m.DP
	}
	r.Hybrid.StateSlots = requests * perRequest
	return int(slotTokens * float64(requests*(perRequest+m.Drafts)))
}

// describeHybrid settles how prefixes are reused, and says what a user would not expect of it.
func (r *Replica) describeHybrid(s *scenario.Scenario, e *scenario.Engine) {
	m := r.Machine
	cache := m.loaded().Cache(m.TP)
	if !e.PrefixCaching || cache.State == 0 {
		return
	}
	h := &r.Hybrid
	h.Recurrent = cache.Recurrent > 0
	switch {
	case m.Engine == scenario.VLLM:
		h.CheckpointBlocks = int(math.Ceil(cache.State / cache.PerToken / float64(r.BlockSize)))
		h.StopsAtSharedPrefix = h.Recurrent && e.AtLeast(0, 25)
		if !h.Recurrent {
			h.WindowShare = cache.WindowPerToken / cache.PerToken
			return
		}
		r.Notices.Notef("hybrid-blocks", "vLLM enlarges the KV blocks of %s to %d tokens, to hold its recurrent state. A shorter prefix is never reused, and a longer one only where a state was saved.",
			m.modelName(), r.BlockSize)
		if !e.AtLeast(0, 28) {
			r.Notices.Notef("hybrid-caching-off", "vLLM %s caches prefixes of such a model only with --enable-prefix-caching; without it, set engine.enable_prefix_caching to false.", e.Version)
		}
	case m.Engine == scenario.TRTLLM && h.Recurrent:
		r.Notices.Notef("hybrid-no-reuse", "TensorRT-LLM saves no recurrent states by default, so no prefix of %s is reused.", m.modelName())
	case !h.Recurrent:
		r.Notices.Notef("windows-always-kept", "The sliding windows of %s are taken to be kept with every cached prefix, so %s may reuse less when its cache is full.", m.modelName(), e.Title())
	}
	if h.Recurrent && len(s.Cluster.Tiers) > 0 {
		r.Notices.Warnf("hybrid-tiers", "A KV tier is taken to hold a recurrent state wherever a prefix of %s ends, so its hit rate may be too high.", m.modelName())
	}
}
