# 16 engines; 32 applications, each with its own 2,048-token system prompt.
include: [base.yaml]
rate: 320
prefix: {tokens: 2048, pool: 32}
input: {dist: normal, mean: 256, stddev: 64, min: 32, max: 512}
output: {dist: normal, mean: 128, stddev: 32, min: 16, max: 256}
cluster:
  replicas: 16
  router: {score: {best_prefix: 2, queue: 1, kv: 1}}
  engine: {kv_blocks: 8000}
