package design

import "github.com/loadline/loadline/scenario"

const (
	// usualSlots holds the adapters of a typical batch, at a few gigabytes.
	usualSlots = 32
	// mostInMemory bounds the adapters that are kept in CPU memory unless the user says otherwise.
	mostInMemory = 500
)

// ProvideSlots gives a pool that serves adapters slots and CPU memory for them, unless the user has set its slots.
// With the engines' own defaults, a fleet would be sized by requests that wait for a slot.
func ProvideSlots(s *scenario.Scenario, pool *scenario.Pool) {
	e, count := &pool.Engine, s.AdaptersOf(pool).Count()
	if count == 0 || e.MaxLoRAs > 0 {
		return
	}
	slots := count
	if e.Kind == scenario.SGLang { // The base model takes one too.
		slots++
	}
	e.MaxLoRAs = min(slots, usualSlots)
	switch {
	case e.MaxCPULoRAs > 0:
		e.MaxLoRAs = min(e.MaxLoRAs, e.MaxCPULoRAs)
	case e.Kind != scenario.SGLang:
		e.MaxCPULoRAs = min(count, mostInMemory)
	}
}
