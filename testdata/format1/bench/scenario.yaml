format: 1
model: llama-3.1-8b
seed: 7
requests: 14
warmup_requests: 2
max_in_flight: 50000
classes:
  gold:
    priority: 0
    slo:
      - e2e.p50<10s
slo:
  - ttft.p50<2s
clients:
  batch:
    concurrency: 1
    input: 2000
    output: 8
    tenant: other
    timeout: 60ms
  chat:
    rate: 20/s
    input: 100..300
    output:
      dist: normal
      mean: 12
      stddev: 3
      min: 2
    prefix:
      tokens: 512
    turns: 2
    think: 50ms
    tenant: acme
    class: gold
cluster:
  pools:
    decode:
      replicas: 2
      role: decode
      engine:
        max_num_seqs: 4
        kv_blocks: 400
    prefill:
      role: prefill
      engine:
        max_num_seqs: 4
        kv_blocks: 400
  router:
    score:
      prefix: 2
      queue: 1
  tiers:
    cpu:
      size: 10GB
      bandwidth: 20GB/s
