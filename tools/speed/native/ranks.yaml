# One replica of 32 data-parallel ranks, with the model's own speculative head, that 4,096 clients keep busy.
model: deepseek-v3
seed: 1
concurrency: 4096
input: 1000
output: 1000
cluster:
  gpu: h200
  dp: 32
  expert_parallel: true
  engine:
    speculative: {tokens: 1, method: mtp}
