# The traffic of fleet16, for any number of engines: the benchmark sets the replicas, their rate and the router.
include: [base.yaml]
rate: 320
prefix: {tokens: 2048, pool: 32}
input: {dist: normal, mean: 256, stddev: 64, min: 32, max: 512}
output: {dist: normal, mean: 128, stddev: 32, min: 16, max: 256}
cluster:
  engine: {kv_blocks: 8000}
