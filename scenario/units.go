package scenario

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Duration is written with its unit: 250ms, 30s, 1h30m, 2d.
type Duration time.Duration

// A Rate is events a second, written 20, 20/s, 1200/min or 72000/h.
type Rate float64

// Bytes is a size, written with its unit: 512GB, 4TiB.
type Bytes int64

// Bandwidth is bytes a second, written with its unit: 50GB/s, 100Mbit/s.
type Bandwidth float64

const longestDuration = 20 * 365 * 24 * time.Hour

var (
	secondsPer = map[string]float64{
		"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1,
		"m": 60, "min": 60, "h": 3600, "hour": 3600, "d": 86400, "day": 86400,
	}
	bytesPer = map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
	}
	bytesPerBitUnit = map[string]float64{"k": 1e3 / 8, "m": 1e6 / 8, "g": 1e9 / 8, "t": 1e12 / 8}
)

// splitUnit parts "1.5 GB" into 1.5 and "GB".
func splitUnit(text string) (value float64, unit string, ok bool) {
	text = strings.TrimSpace(text)
	end := strings.LastIndexAny(text, "0123456789.") + 1
	value, err := strconv.ParseFloat(text[:end], 64)
	return value, strings.TrimSpace(text[end:]), err == nil
}

func formatNumber(v float64) string {
	if v != 0 && (math.Abs(v) < 1e-6 || math.Abs(v) >= 1e18) {
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// UnmarshalText reads a duration. Only 0 may go without a unit.
func (d *Duration) UnmarshalText(text []byte) error {
	exact, err := time.ParseDuration(strings.TrimSpace(string(text)))
	ns := float64(exact)
	if err != nil {
		value, unit, ok := splitUnit(string(text))
		scale, known := secondsPer[strings.ToLower(unit)]
		switch {
		case ok && unit == "" && value != 0:
			return fmt.Errorf("%q needs a unit; write %[1]ss or %[1]sms", text)
		case !ok || !known && unit != "":
			return fmt.Errorf("%q is not a duration; write it like 250ms, 30s, 10m, 2h or 1d", text)
		}
		ns = math.Round(value * scale * 1e9)
		exact = time.Duration(ns)
	}
	if ns < 0 || ns > float64(longestDuration) {
		return fmt.Errorf("%q is out of range; write a duration from 0 to 20 years", text)
	}
	*d = Duration(exact)
	return nil
}

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// UnmarshalText reads a rate. A bare number is a second's worth.
func (r *Rate) UnmarshalText(text []byte) error {
	value, unit, ok := splitUnit(string(text))
	seconds := 1.0
	if unit != "" {
		per, slashed := strings.CutPrefix(unit, "/")
		seconds = secondsPer[strings.ToLower(strings.TrimSpace(per))]
		ok = ok && slashed && seconds > 0
	}
	if !ok || value < 0 || math.IsInf(value/seconds, 0) {
		return fmt.Errorf("%q is not a rate; write a positive one like 20, 20/s, 1200/min or 500/h", text)
	}
	*r = Rate(value / seconds)
	return nil
}

func (r Rate) String() string { return formatNumber(float64(r)) + "/s" }

// UnmarshalText reads a size. Only 0 may go without a unit.
func (b *Bytes) UnmarshalText(text []byte) error {
	value, unit, ok := splitUnit(string(text))
	scale, known := bytesPer[strings.ToLower(unit)]
	switch {
	case ok && unit == "" && value != 0:
		return fmt.Errorf("%q needs a unit; write %[1]sGB or %[1]sGiB", text)
	case !ok || !known && unit != "" || value < 0 || value*scale > 1<<62:
		return fmt.Errorf("%q is not a size; write it like 512MB, 80GB or 4TiB", text)
	}
	*b = Bytes(math.Round(value * scale))
	return nil
}

func (b Bytes) String() string {
	if b == 0 {
		return "0"
	}
	for _, unit := range []string{"PiB", "PB", "TiB", "TB", "GiB", "GB", "MiB", "MB", "KiB", "kB"} {
		if scale := Bytes(bytesPer[strings.ToLower(unit)]); b%scale == 0 {
			return strconv.FormatInt(int64(b/scale), 10) + unit
		}
	}
	return strconv.FormatInt(int64(b), 10) + "B"
}

// UnmarshalText reads a bandwidth in bytes (GB/s) or bits (Gbit/s, Gbps).
func (b *Bandwidth) UnmarshalText(text []byte) error {
	value, unit, ok := splitUnit(string(text))
	scale := bandwidthScale(unit)
	if !ok || value < 0 || scale == 0 && (value != 0 || unit != "") || math.IsInf(value*scale, 0) {
		return fmt.Errorf("%q is not a bandwidth; write bytes like 50GB/s, or bits like 400Gbit/s", text)
	}
	*b = Bandwidth(value * scale)
	return nil
}

// bandwidthScale is 0 for an unknown unit, and for "gb/s", which could be bits or bytes.
func bandwidthScale(unit string) float64 {
	for _, bits := range []string{"bit/s", "bps"} {
		if prefix, ok := strings.CutSuffix(unit, bits); ok {
			return bytesPerBitUnit[strings.ToLower(prefix)]
		}
	}
	for _, bytes := range []string{"B/s", "Bps"} {
		if prefix, ok := strings.CutSuffix(unit, bytes); ok {
			return bytesPer[strings.ToLower(prefix)+"b"]
		}
	}
	return 0
}

func (b Bandwidth) String() string {
	if b == 0 {
		return "0"
	}
	for _, unit := range []string{"TB", "GB", "MB"} {
		scale := bytesPer[strings.ToLower(unit)]
		if scaled := float64(b) / scale; scaled >= 1 && scaled*scale == float64(b) {
			return formatNumber(scaled) + unit + "/s"
		}
	}
	return formatNumber(float64(b)) + "B/s"
}
