# Which router should stand in front of eight replicas?
# 150 applications each have a 6,000-token system prompt. No replica can cache them all.
#
#   loadline run examples/routing.yaml --router round-robin
#   loadline run examples/routing.yaml --router weighted
model: qwen3-32b
rate: 12/s
duration: 10m
warmup: 2m
prefix: {tokens: 6000, pool: 150}
input: 400..2000
output: 100..500
cluster:
  gpu: h100
  tp: 2
  replicas: 8
  router: weighted
