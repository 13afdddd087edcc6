# 10k-token prompts on a small KV cache, admitted by their first chunk as in BLIS, so running requests get preempted.
include: [base.yaml]
rate: 1.5
input: {dist: normal, mean: 10000, stddev: 2000, min: 4000, max: 16000}
output: {dist: normal, mean: 500, stddev: 150, min: 50, max: 1000}
cluster:
  engine: {kv_blocks: 5000, scheduler_reserve_full_isl: false}
