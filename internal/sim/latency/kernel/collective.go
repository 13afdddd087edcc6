package kernel

import (
	"math"

	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/profile"
)

// latencyGrowth is the power of a group's size that the latency of its collectives grows by.
const latencyGrowth = 0.3

// A Fabric is the wiring of a group of GPUs. A node is the GPUs that one fast link joins: a host, or a rack's NVLink domain.
type Fabric struct {
	Local, Nodes float64 // GPUs in a node, and nodes
	// LinkByte and NetworkByte are the times for a GPU to send a byte within its node and to another, at the wire's speed.
	LinkByte, NetworkByte float64
	terms                 *profile.Terms
}

// Fabric describes a group of that many GPUs, packed into as few nodes as hold them.
func (d *Device) Fabric(gpus int) Fabric {
	g := d.GPU
	local, link := float64(min(gpus, g.PerNode)), g.LinkGBs*giga
	if g.Link == gpu.Mesh && local > 1 {
		link *= power((local-1)/float64(g.PerNode-1), d.Terms[profile.MeshPenalty])
	}
	return Fabric{
		Local: local, Nodes: math.Ceil(float64(gpus) / float64(g.PerNode)),
		LinkByte: 1 / link, NetworkByte: 1 / (d.NetworkGBs * giga), terms: d.Terms,
	}
}

// latency is that of a collective which takes so many microseconds between two GPUs of a node, and so many more if it leaves the node.
func (f *Fabric) latency(pairUs, networkUs float64) float64 {
	us := pairUs * power(f.Local/2, latencyGrowth)
	if f.Nodes > 1 {
		us += networkUs
	}
	return us * micro
}

// An AllReduce sums a hidden state over a group. The zero value takes no time.
type AllReduce struct {
	latency, perRootToken float64
	// PerByte is the time for each byte of a long message, and perToken that for a hidden state.
	PerByte, perToken float64
}

// AllReduce describes a ring in each node, after which each GPU sums its slice with the other nodes.
func (f *Fabric) AllReduce(tokenBytes float64) AllReduce {
	t := f.terms
	within := 2 * (f.Local - 1) / f.Local * f.LinkByte / t[profile.LinkEfficiency]
	between := 2 * (f.Nodes - 1) / f.Nodes / f.Local * f.NetworkByte / t[profile.NetworkReduceEfficiency]
	hops := 2 * math.Log2(f.Nodes) // up a tree of nodes, and down again
	r := AllReduce{latency: f.latency(t[profile.AllReduceUs], hops*t[profile.NetworkHopUs]), PerByte: within + between}
	r.perToken = tokenBytes * r.PerByte
	r.perRootToken = t[profile.AllReduceKnee] * math.Sqrt(r.latency*r.perToken)
	return r
}

// Seconds is its time for so many tokens.
func (r *AllReduce) Seconds(tokens float64) float64 {
	return r.latency + tokens*r.perToken + math.Sqrt(tokens)*r.perRootToken
}

// An Exchange dispatches each GPU's tokens to their experts and combines the results. The zero value takes no time.
type Exchange struct {
	latency, perDecode, perPrefill float64
}

// Exchange describes the dispatch and combine of one layer, which together move tokenBytes for each copy of a token.
// The decode form sends a copy straight to each of the token's experts. The prefill form sends one copy to each GPU that
// needs it, and crosses the network once for each node.
func (f *Fabric) Exchange(tokenBytes float64, experts int) Exchange {
	t, copies, gpus := f.terms, float64(experts), f.Local*f.Nodes
	link, network := f.LinkByte/t[profile.DispatchEfficiency], f.NetworkByte/t[profile.NetworkEfficiency]
	othersReached := func(places float64) float64 { return (places - 1) * (1 - power(1-1/places, copies)) }
	decode := copies * ((f.Local-1)/gpus*link + (f.Nodes-1)/f.Nodes*network)
	prefill := othersReached(gpus)*link + othersReached(f.Nodes)*network
	return Exchange{2 * f.latency(t[profile.DispatchUs], t[profile.NetworkUs]), decode * tokenBytes, prefill * tokenBytes}
}

// Gather describes the exchange of a group whose GPUs each hold a slice of every expert, and so need every token.
// The tokens pass round a ring of all its GPUs.
func (f *Fabric) Gather(tokenBytes float64) Exchange {
	t := f.terms
	perByte := (f.Local-1)*f.Nodes*f.LinkByte/t[profile.LinkEfficiency] + (f.Nodes-1)*f.NetworkByte/t[profile.NetworkReduceEfficiency]
	hops := f.Local*f.Nodes - 1
	return Exchange{2 * f.latency(t[profile.AllReduceUs], hops*t[profile.NetworkHopUs]), perByte * tokenBytes, perByte * tokenBytes}
}

// Seconds is its time when the busiest GPU sends so many tokens in each form.
func (e *Exchange) Seconds(decodes, prefills float64) float64 {
	return e.latency + decodes*e.perDecode + prefills*e.perPrefill
}
