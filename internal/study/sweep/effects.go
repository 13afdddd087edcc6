package sweep

import (
	"hash/maphash"
	"math"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/study"
)

// effects finds the axes along which no figure moves, as when routers are varied over one replica.
type effects struct {
	axes    study.Axes
	digests map[int]uint64 // of each point's figures
}

func newEffects(axes study.Axes) *effects { return &effects{axes, map[int]uint64{}} }

var digestSeed = maphash.MakeSeed()

// digestOf is equal for points with the same means, in whatever order they have them.
func digestOf(f *figures) uint64 {
	digest := uint64(f.met)
	for i, m := range f.metrics {
		digest += uint64(rng.Key(maphash.String(digestSeed, m.Name)).Index(math.Float64bits(study.Estimate(f.samplesAt(i)).Mean)))
	}
	return digest
}

func (e *effects) warnings() (all notice.List) {
	stride := e.axes.Points()
	if len(e.digests) < stride { // a point that is missing, or cannot run, may be the one that differs
		return nil
	}
	for _, axis := range e.axes {
		values := len(axis.Values)
		stride /= values
		if values > 1 && !e.moves(stride, values) {
			all.Warnf(notice.About("no-difference", axis.Name), "%s made no difference: every value gave exactly the same figures.", axis.Name)
		}
	}
	return all
}

// moves reports whether any point differs from the one at the axis's first value.
func (e *effects) moves(stride, values int) bool {
	for index, digest := range e.digests {
		if digest != e.digests[index-index/stride%values*stride] {
			return true
		}
	}
	return false
}
