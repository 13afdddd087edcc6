package result

// Adapters describes how a pool's replicas held and loaded LoRA adapters.
type Adapters struct {
	Slots     int   `json:"slots"`      // on each replica
	SlotRank  int   `json:"slot_rank"`  // the largest rank that a slot holds
	SlotBytes int64 `json:"slot_bytes"` // of all the slots on one GPU, which its KV cache loses
	// Loads counts the copies into a slot, and DiskLoads those of them that CPU memory did not have.
	Loads     int64 `json:"loads"`
	DiskLoads int64 `json:"disk_loads"`
	// Loading is the share of the replicas' busy time in which a batch waited for a load.
	Loading float64 `json:"loading"`
	// ByName has the adapters that were loaded or evicted. It is not stored.
	ByName map[string]AdapterMoves `json:"-"`
}

// AdapterMoves counts how often one adapter entered and left a GPU slot.
type AdapterMoves struct{ Loads, Evictions int64 }
