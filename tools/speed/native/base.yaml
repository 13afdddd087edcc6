# What the scenarios share: BLIS's engine limits, and a roofline whose steps last about as long as BLIS's.
# BLIS counts two of a layer's three MLP matrices, so it takes more than the real bandwidth to match it.
model: llama-3.1-8b
seed: 1
cluster:
  gpu: h100
  gpu_spec: {bandwidth: 4900GB/s}
  timing: {model: roofline, compute_efficiency: 0.5, memory_efficiency: 1}
  engine: {max_num_seqs: 256, max_num_batched_tokens: 2048, block_size: 16, async_scheduling: false}
