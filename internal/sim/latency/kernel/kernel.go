// Package kernel times single GPU operations: matrix products, expert layers, attention and collectives.
//
// Each is a short formula in the GPU's data sheet and a few of a profile's terms. tools/fit fits those
// terms to tables of kernel timings, and then to whole runs. Every formula is built from sums, maxima
// and increasing functions, so more work never takes less time. All times are in seconds.
package kernel

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
)

const (
	pico  = 1e-12
	micro = 1e-6
	giga  = 1e9
	tera  = 1e12
)

// A Device is one GPU with the terms that say how near its kernels come to its data sheet.
type Device struct {
	GPU *gpu.GPU
	// NetworkGBs is its bandwidth to GPUs on other nodes.
	NetworkGBs float64
	// WeightOnly says that quantized weights are multiplied in 16 bits.
	WeightOnly bool
	Terms      *profile.Terms
}

// Peak is the operations a second on weights of a format. Those that the GPU cannot multiply are widened to 16 bits first.
func (d *Device) Peak(f model.Format) float64 {
	g := d.GPU
	tflops := 0.0
	switch {
	case f == model.FP32:
		tflops = cmp.Or(g.FP32TFLOPS, g.BF16TFLOPS/2)
	case d.WeightOnly:
	case f == model.FP8:
		tflops = g.FP8TFLOPS
	case f == model.INT8:
		tflops = cmp.Or(g.FP8TFLOPS, 2*g.BF16TFLOPS)
	case f == model.MXFP4 && g.FP8TFLOPS > 0: // what a B300 has beyond this is for NVFP4
		tflops = min(g.FP4TFLOPS, 2*g.FP8TFLOPS)
	case f == model.NVFP4, f == model.MXFP4:
		tflops = g.FP4TFLOPS
	}
	return cmp.Or(tflops, g.BF16TFLOPS) * tera
}

// Widens reports whether weights of a format are unpacked to 16 bits as they are read.
func (d *Device) Widens(f model.Format) bool {
	return f.Quantized() && d.Peak(f) == d.Peak(model.BF16)
}

// Traits lists what the terms may depend on in the GPU and in the format of the weights.
func (d *Device) Traits(weights model.Format) profile.Traits {
	g := d.GPU
	traits := profile.Traits{g.Generation.Vendor(), string(g.Generation), string(g.Link)}
	switch {
	case !weights.Quantized():
		return append(traits, "16bit")
	case d.Widens(weights):
		return append(traits, "quantized", "widened")
	case weights.FourBit():
		return append(traits, "quantized", "fp4")
	}
	return append(traits, "quantized", "8bit")
}

// sustained is the operations a second of a kind of kernel, within the GPU's power limit. Data
// sheets quote a boost clock, which a GPU with many operations to the watt cannot hold.
func (d *Device) sustained(f model.Format, efficiency profile.Term) float64 {
	t, peak, wide := d.Terms, d.Peak(f), d.GPU.BF16TFLOPS*tera
	speedup := peak / wide
	if d.GPU.Halved {
		wide *= 2
	}
	// Narrow values save energy by their width. More units for them, as a B300 has, do not.
	saving := speedup
	if speedup > 1 {
		widths := math.Round(model.BF16.Bytes() / f.Bytes())
		gained := power(speedup, t[profile.NarrowSpeedup])
		saving = gained
		if widths < 0.99*speedup {
			saving = power(widths, t[profile.NarrowSpeedup])
		}
		speedup = gained
	}
	seconds := 1/(wide*speedup) + t[profile.MatmulPicojoules]*pico/(saving*d.GPU.Watts)
	return min(peak, t[efficiency]/seconds)
}

// power is math.Pow for a base that is not negative, in a third of the time, which a fit spends mostly here.
func power(base, exponent float64) float64 { return math.Exp(exponent * math.Log(base)) }

// PerByte is the time to move a byte of GPU memory at its peak bandwidth.
func (d *Device) PerByte() float64 { return 1 / (d.GPU.BandwidthGBs * giga) }

// Fixed is the time of kernels that take so many microseconds at 2 GHz, whatever their work.
// Part of it is so many cycles, and the rest is waiting for memory.
func (d *Device) Fixed(us float64) float64 {
	cycles := d.Terms[profile.ClockShare]
	return us * micro * (1 - cycles + cycles*2/d.GPU.ClockGHz)
}

// Overlap is how far two kinds of work that run together fail to hide each other, from 0 to 1.
type Overlap float64

// Overlap returns that of arithmetic and memory traffic.
func (d *Device) Overlap() Overlap { return Overlap(d.Terms[profile.OverlapLoss]) }

// Of is the longer time, plus a loss that grows as the shorter one nears it.
func (o Overlap) Of(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if b == 0 {
		return a
	}
	return a + float64(o)*b*b/a
}

// A Matmul multiplies tokens by weights, which it must also read.
type Matmul struct {
	perToken, rampTokens, read float64
	overlap                    Overlap
}

// Matmul describes the product with so many weights, which take so many bytes and are mostly of one format.
// Bytes beyond that format's are those of weights that were left in 16 bits.
func (d *Device) Matmul(params, bytes float64, f model.Format) Matmul {
	wide := 0.0
	if f.Quantized() {
		wide = min(params, max(0, bytes-params*f.Bytes())/(model.BF16.Bytes()-f.Bytes()))
	}
	perToken := 2 * (params - wide) / d.sustained(f, profile.MatmulEfficiency)
	if wide >= 1 {
		perToken += 2 * wide / d.sustained(model.BF16, profile.MatmulEfficiency)
	}
	return Matmul{
		perToken:   perToken,
		rampTokens: d.Terms[profile.MatmulRampTokens],
		read:       bytes * d.PerByte() / d.Terms[profile.WeightReadEfficiency],
		overlap:    d.Overlap(),
	}
}

// Seconds is its time for so many tokens.
func (m *Matmul) Seconds(tokens float64) float64 {
	return m.overlap.Of(m.perToken*(tokens+m.rampTokens), m.read)
}
