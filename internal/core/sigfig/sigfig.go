// Package sigfig rounds to significant figures.
package sigfig

import "strconv"

// Round keeps so many significant digits. Printed with %v, thousands then have no exponent, which %.3g would give them.
func Round(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}
