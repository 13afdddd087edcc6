# As people write one: short keys, units, and a little of everything.
format: 1
model: llama-3.1-8b
seed: 7
requests: 14
warmup_requests: 2
slo: [ttft.p50<2s]
classes:
  gold: {priority: 0, slo: [e2e.p50<10s]}
clients:
  chat: {rate: 20, class: gold, tenant: acme, turns: 2, think: 50ms, prefix: 512, input: 100..300, output: "normal(12, 3, min=2)"}
  batch: {concurrency: 1, tenant: other, input: 2000, output: 8, timeout: 60ms}
cluster:
  gpu: h100
  router: {score: {prefix: 2, queue: 1}}
  engine: {kv_blocks: 400, max_num_seqs: 4}
  tiers:
    cpu: {size: 10GB, bandwidth: 20GB/s}
  pools:
    prefill: {role: prefill}
    decode: {role: decode, replicas: 2}
