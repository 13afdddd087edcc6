# Five models and 200 LoRA adapters share two nodes over a day, which begins at midnight.
# It is a question for plan, which chooses each pool's layout and target, and its bounds within max.
# To run the answer, write it out with plan --deploy.
duration: 24h

adapters:
  tuned: {model: llama-3.1-8b, count: 200, rank: 16}

clients:
  assistant:
    model: llama-3.1-70b
    rate: 0.7
    diurnal: {peak: 14h, ratio: 8}
    input: 1000..5000
    output: 500..1500
    slo: [ttft.p99<3s, tpot.p99<40ms]
  code:
    model: qwen3-32b
    rate: 0.6
    diurnal: {peak: 11h, ratio: 10}
    input: 2000..8000
    output: 500..2500
    slo: [ttft.p99<3s, tpot.p99<40ms]
  customers: # Each has an adapter of its own, and a few send most of the traffic.
    adapter: tuned
    rate: 0.8
    diurnal: {peak: 21h, ratio: 6}
    input: 2000..10000
    output: 500..1500
    slo: [ttft.p99<2s, tpot.p99<40ms]
  documents: # Summaries are written at night.
    model: qwen3-14b
    rate: 0.5
    diurnal: {peak: 3h, ratio: 20}
    input: 8000..24000
    output: 500..1500
    slo: [e2e.p99<2m]
  reports: # These come for two hours a day, and can wait for a replica to start.
    model: gpt-oss-20b
    rate: 0.5
    windows: [{from: 6h, to: 8h}]
    input: 2000
    output: 300
    slo: [e2e.p99<3m]

cluster:
  nodes:
    h100: {count: 2, gpus_per_node: 8}
  router: least-loaded
  scaling: {max: 8, startup: 60s, weights_bandwidth: 2GB/s}
  pools:
    assistant: {model: llama-3.1-70b, weight_dtype: fp8}
    code: {model: qwen3-32b, weight_dtype: fp8}
    customers: {model: llama-3.1-8b, engine: {max_loras: 32, max_cpu_loras: 200}}
    documents: {model: qwen3-14b, scaling: {priority: 1}}
    reports: {model: gpt-oss-20b, scaling: {min: 0}}
