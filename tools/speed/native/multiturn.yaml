# Conversations of 8 turns on 4 engines; each turn carries all earlier turns.
include: [base.yaml]
rate: 8
turns: 8
think: 5s
input: {dist: normal, mean: 256, stddev: 64, min: 32, max: 512}
output: {dist: normal, mean: 200, stddev: 50, min: 16, max: 400}
cluster:
  replicas: 4
  router: {score: {best_prefix: 2, queue: 1, kv: 1}}
  engine: {kv_blocks: 28000}
