package model

// AdapterParams is what each of tp GPUs holds of a LoRA adapter of rank 1 on every projection of the
// mixers and the dense MLPs. Routed experts are left out.
//
// An adapter has a row for each input and each output of a matrix. One side is taken to be the hidden
// size, which every GPU holds whole, and the other side is split as the matrix is.
func (s *Shape) AdapterParams(tp int) float64 {
	hidden, params := float64(s.Hidden), 0.0
	for _, g := range s.Groups {
		for _, block := range g.blocks() {
			for _, m := range block.matrices(s.Hidden) {
				if m.params > 0 && (m.part == PartMixer || m.part == PartMLP) {
					params += float64(g.Count) * (hidden + m.params/hidden/float64(min(tp, m.maxSplit)))
				}
			}
		}
	}
	return params
}
