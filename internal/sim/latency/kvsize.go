package latency

import (
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// KVBytesPerToken is what a token of the scenario's model adds to a cache, on any hardware.
func KVBytesPerToken(s *scenario.Scenario) (int64, error) {
	shape, err := LoadModel(s)
	if err != nil {
		return 0, err
	}
	return int64(shape.Cache(1).PerToken), nil
}

// LoadModel finds the scenario's model, in the precision of its checkpoint.
func LoadModel(s *scenario.Scenario) (model.Shape, error) {
	shape, err := model.Source{Name: s.Model, Revision: s.ModelRevision, Family: s.ModelFamily}.Load()
	return shape, blame(&s.Model, err)
}

// LoadPoolModel finds a pool's own model, or else the scenario's, to which alone model_revision applies.
func LoadPoolModel(s *scenario.Scenario, pool *scenario.Pool) (model.Shape, error) {
	if pool.Model == "" || pool.Model == s.Model {
		return LoadModel(s)
	}
	shape, err := model.Source{Name: pool.Model, Family: s.ModelFamily}.Load()
	return shape, blame(&pool.Model, err)
}

// ServedModel is a pool's model in the precision at which the pool serves it.
func ServedModel(s *scenario.Scenario, pool *scenario.Pool) (model.Shape, error) {
	m, err := newMachine(pool)
	if err != nil {
		return model.Shape{}, err
	}
	err = m.setModel(s, pool)
	return m.Model, err
}
