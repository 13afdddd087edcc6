package scenario

import "github.com/loadline/loadline/internal/schema"

// Hardware is what one replica runs on, and how its steps are timed.
type Hardware struct {
	GPU      string   `yaml:"gpu" default:"h100" flag:"gpu" help:"A GPU of the catalogue."`
	TP       int      `yaml:"tp" default:"1" min:"1" flag:"tp" help:"Tensor parallelism: GPUs that share each layer."`
	StepTime Duration `yaml:"step_time" flag:"step-time" help:"Every engine step lasts exactly this long, with no other delay."`
}

func (p *Pool) checkHardware(ck *schema.Checker) {}
