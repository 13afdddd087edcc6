// Package gpu is the catalogue of GPUs: their peak rates, memory, links and prices.
package gpu

import (
	"math"
	"slices"
	"strings"
)

// A Generation is a family of GPUs that run the same kernels.
type Generation string

// The generations of the catalogue. GDDR is Ada and the later workstation
// cards, which have no HBM, no NVLink and none of the data-centre kernels.
const (
	Ampere    Generation = "ampere"
	GDDR      Generation = "gddr"
	Hopper    Generation = "hopper"
	Blackwell Generation = "blackwell"
	CDNA3     Generation = "cdna3"
	CDNA4     Generation = "cdna4"
)

// Vendor is nvidia or amd.
func (g Generation) Vendor() string {
	if g == CDNA3 || g == CDNA4 {
		return "amd"
	}
	return "nvidia"
}

// A Link is how the GPUs of one node are joined.
type Link string

// On a Mesh each pair has its own wire, so a smaller group has less bandwidth.
const (
	NVLink Link = "nvlink"
	PCIe   Link = "pcie"
	Mesh   Link = "mesh"
)

// A GPU is a data sheet. Rates are dense, and 0 for a format that it lacks.
type GPU struct {
	Name       string
	Generation Generation
	// Capability is NVIDIA's compute capability, which decides what kernels exist. It is 0 for AMD.
	Capability float64

	BF16TFLOPS, FP8TFLOPS, FP4TFLOPS float64
	// FP32TFLOPS is half of BF16TFLOPS if it is 0.
	FP32TFLOPS float64
	// Halved says that the rates are a limit set at half of what the chip can do, as on GeForce
	// cards when sums are kept in 32 bits. Kernels that fall well short of the chip still reach it.
	Halved   bool
	ClockGHz float64 // at boost

	MemoryGiB    float64 // as the driver reports it
	BandwidthGBs float64
	Link         Link
	LinkGBs      float64 // one way, to all peers together
	PerNode      int     // GPUs that the link joins
	Watts        float64 // its power limit
	USDPerHour   float64
	// PriceScaled says that the price is not from the table of rents, but follows from scaledPrice.
	PriceScaled bool
}

// The columns follow the fields of GPU. docs/models.md has the sources. A price of 0 is filled in by scaledPrice.
var catalogue = withScaledPrices([]GPU{
	{"a100", Ampere, 8.0, 312, 0, 0, 0, false, 1.4, 79.25, 2039, NVLink, 300, 8, 400, 0, false},
	{"a100-pcie", Ampere, 8.0, 312, 0, 0, 0, false, 1.4, 79.25, 1935, PCIe, 32, 8, 300, 0, false},
	{"a10g", Ampere, 8.6, 70, 0, 0, 0, false, 1.7, 22.49, 600, PCIe, 32, 8, 300, 0, false},
	{"l4", GDDR, 8.9, 121, 242, 0, 0, false, 2, 22.49, 300, PCIe, 32, 8, 72, 0, false},
	{"l40s", GDDR, 8.9, 362.05, 733, 0, 0, false, 2.5, 44.99, 864, PCIe, 32, 8, 350, 0, false},
	{"rtx-4090", GDDR, 8.9, 165.15, 330.3, 0, 0, true, 2.5, 23.52, 1008, PCIe, 32, 8, 450, 0, false},
	{"rtx-pro-6000", GDDR, 12, 467.8, 935.6, 1871.2, 0, false, 2.4, 95.59, 1597, PCIe, 64, 8, 600, 0.52, false},
	{"h20", Hopper, 9, 148, 296, 0, 0, false, 2, 95, 4000, NVLink, 450, 8, 400, 0, false},
	{"h100", Hopper, 9, 989, 1979, 0, 0, false, 1.98, 79.19, 3350, NVLink, 450, 8, 700, 2.00, false},
	{"h100-pcie", Hopper, 9, 756.5, 1513, 0, 0, false, 1.8, 79.19, 2000, PCIe, 64, 8, 350, 0, false},
	{"h200", Hopper, 9, 989, 1979, 0, 0, false, 1.98, 139.8, 4800, NVLink, 450, 8, 700, 2.90, false},
	{"b200", Blackwell, 10, 2250, 4500, 9000, 0, false, 1.965, 178.4, 7700, NVLink, 900, 8, 1000, 3.70, false},
	{"b300", Blackwell, 10.3, 2250, 4500, 13500, 0, false, 2.032, 268.6, 7750, NVLink, 900, 8, 1100, 4.25, false},
	{"gb200", Blackwell, 10, 2500, 5000, 10000, 0, false, 2.062, 185, 8000, NVLink, 900, 72, 1200, 4.00, false},
	{"gb300", Blackwell, 10.3, 2500, 5000, 15000, 0, false, 2.07, 277.5, 8000, NVLink, 900, 72, 1400, 5.00, false},
	{"mi300x", CDNA3, 0, 1307, 2615, 0, 0, false, 2.1, 192, 5300, Mesh, 448, 8, 750, 1.30, false},
	{"mi325x", CDNA3, 0, 1307, 2615, 0, 0, false, 2.1, 256, 6000, Mesh, 448, 8, 1000, 1.60, false},
	{"mi355x", CDNA4, 0, 2516, 5033, 10066, 0, false, 2.4, 288, 8000, Mesh, 576, 8, 1400, 2.90, false},
})

func withScaledPrices(gpus []GPU) []GPU {
	h100 := gpus[slices.IndexFunc(gpus, func(g GPU) bool { return g.Name == "h100" })]
	for i, g := range gpus {
		if g.USDPerHour == 0 {
			gpus[i].USDPerHour = scaledPrice(g, h100)
			gpus[i].PriceScaled = true
		}
	}
	return gpus
}

// scaledPrice is the price of a base GPU, times the geometric mean of the ratios of arithmetic, bandwidth and memory.
func scaledPrice(g, base GPU) float64 {
	ratios := g.BF16TFLOPS / base.BF16TFLOPS * g.BandwidthGBs / base.BandwidthGBs * g.MemoryGiB / base.MemoryGiB
	return math.Round(100*base.USDPerHour*math.Cbrt(ratios)) / 100
}

// longNames are the other spellings, without separators or vendor.
var longNames = map[string]string{
	"a10080": "a100", "a10080gb": "a100", "a100sxm": "a100", "a100sxm80gb": "a100", "a100sxm480gb": "a100",
	"a100pcie80gb": "a100-pcie", "a10080gbpcie": "a100-pcie",
	"h100sxm": "h100", "h100sxm5": "h100", "h10080gb": "h100", "h10080gbhbm3": "h100",
	"h20sxm": "h20", "h2096gb": "h20", "gb200nvl72": "gb200", "gb300nvl72": "gb300", "b300sxm": "b300",
	"h200sxm": "h200", "b200sxm": "b200", "4090": "rtx-4090",
}

var decoration = strings.NewReplacer("nvidia", "", "geforce", "", "amd", "", "instinct", "", "-", "", "_", "", " ", "")

// All lists the catalogue.
func All() []GPU { return slices.Clone(catalogue) }

// Names lists the catalogue's names.
func Names() []string {
	names := make([]string, len(catalogue))
	for i, g := range catalogue {
		names[i] = g.Name
	}
	return names
}

// Find looks up a GPU by its short or long name, in any letter case.
func Find(name string) (GPU, bool) {
	key := decoration.Replace(strings.ToLower(name))
	short := longNames[key]
	for _, g := range catalogue {
		if g.Name == short || strings.ReplaceAll(g.Name, "-", "") == key {
			return g, true
		}
	}
	return GPU{}, false
}
