package call

import "github.com/loadline/loadline/internal/core/rng"

// UseAdapter makes the call one for the LoRA adapter of that name.
func (c *Call) UseAdapter(name string) {
	c.Record.Adapter = name
	c.Adapter = AdapterKey(name)
}

// AdapterKey is the value of Call.Adapter for an adapter's name. It is never 0.
func AdapterKey(name string) uint64 { return uint64(rng.Key(0).Name(name)) | 1 }
