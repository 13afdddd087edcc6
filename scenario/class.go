package scenario

// A Class is a tier of service, which clients and the rows of a trace name.
type Class struct {
	Priority *int        `yaml:"priority" help:"Lower goes first, and traffic above 0 may be shed. By default critical is -1, standard 0, batch 1, sheddable 2, background 3, and any other class 0."`
	SLO      []Objective `yaml:"slo" help:"Objectives for the requests of this class."`
}

var usualPriorities = map[string]int{"critical": -1, "standard": 0, "batch": 1, "sheddable": 2, "background": 3}

// ClassPriority is the priority of a class, whether or not the scenario lists it.
func (s *Scenario) ClassPriority(name string) int {
	if class := s.Classes[name]; class != nil && class.Priority != nil {
		return *class.Priority
	}
	return usualPriorities[name]
}
