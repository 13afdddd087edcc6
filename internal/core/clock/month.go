package clock

// HoursPerMonth is a twelfth of a year, by which prices for an hour and for a month are converted.
const HoursPerMonth = 730
