// Package poolrole names the values of a pool's role.
package poolrole

// A prefill pool computes prompts and hands their KV to a decode pool. Any other pool does both.
const (
	Both    = "both"
	Prefill = "prefill"
	Decode  = "decode"
)
