format: 1
seed: 1
duration: 4s
slo:
  - ttft.p99<2s
clients:
  chat:
    rate: 2/s
    input: 200
    output: 8
    adapter: tuned
  code:
    rate: 1/s
    input: 300
    output: 8
    tools:
      tokens: 200
    model: qwen3-14b
adapters:
  tuned:
    count: 3
    rank:
      - 16
    model: llama-3.1-8b
cluster:
  pools:
    chat:
      model: llama-3.1-8b
      scaling:
        max: 1
        target: 8
      engine:
        max_loras: 2
    code:
      model: qwen3-14b
      engine:
        kind: sglang
  nodes:
    h100:
      count: 1
