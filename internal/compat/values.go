package compat

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/scenario"
)

// A Number is one that a foreign option may hold.
type Number interface{ int | int64 | float64 }

// Within reads a number that must lie between two bounds, both allowed.
func Within[N Number](s Section, fallback, least, most N) N {
	n := Read(s, fallback)
	if inRange := least <= n && n <= most; s.Given() && !inRange {
		s.Failf("%v is out of range; write a number from %s to %s", n, Decimal(float64(least)), Decimal(float64(most)))
		return fallback
	}
	return n
}

// Decimal writes a number with no exponent.
func Decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// Longest is the most that a scenario's duration may be.
const Longest = 20 * 365 * 24 * time.Hour

// Seconds is a native duration, cut at Longest.
func Seconds(s float64) scenario.Duration {
	return scenario.Duration(math.Round(min(s, Longest.Seconds()) * float64(time.Second)))
}

// SecondsText is a duration for Draft.Set, which refuses one that is out of range.
func SecondsText(s float64) string { return Decimal(s) + "s" }

// SetNative applies the path=value words of a --set flag.
func (d *Draft) SetNative(flag Section) {
	for _, item := range flag.Items() {
		if path, value, ok := strings.Cut(Read(item, ""), "="); ok {
			d.Fail(d.Scenario.Set(path, value))
		} else {
			d.Fail(item.errorf("write it as path=value, like --set server.probe=false"))
		}
	}
}
