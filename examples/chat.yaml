# Conversations behind one system prompt. Each turn carries the earlier ones,
# so the router matters: try --router round-robin and compare the hit rate.
model: llama-3.1-8b
duration: 10m
warmup: 1m

rate: 10/s                 # new conversations
prefix: 800
input: {dist: lognormal, median: 150, p99: 2000}
output: {dist: exponential, mean: 250, max: 2000}
turns: 2..8
think: 5s..30s             # counted from the end of the reply
finish: requests           # at 10m, send no further turns

slo: [ttft.p99 < 800ms, tpot.p99 < 60ms]
cluster: {gpu: h100, replicas: 6, router: weighted}
