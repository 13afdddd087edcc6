# Five models and 200 LoRA adapters share 16 GPUs over a day, which begins at midnight.
# The file leaves out each pool's layout, max and target, for plan to choose.
duration: 24h

adapters:
  tuned: {model: llama-3.1-8b, count: 200, rank: 16}

clients:
  assistant:
    model: llama-3.1-70b
    rate: 1
    diurnal: {peak: 14h, ratio: 8}
    input: 3000..9000
    output: 40..160
    slo: [ttft.p99<4s, tpot.p99<100ms]
  code:
    model: qwen3-32b
    rate: 1
    diurnal: {peak: 11h, ratio: 10}
    input: 4000..12000
    output: 20..100
    slo: [ttft.p99<4s, tpot.p99<100ms]
  customers: # Each has an adapter of its own, and a few send most of the traffic.
    adapter: tuned
    rate: 1.5
    diurnal: {peak: 21h, ratio: 5}
    input: 6000..18000
    output: 20..80
    slo: [ttft.p99<2s, tpot.p99<100ms]
  documents: # Summaries are written at night.
    model: qwen3-14b
    rate: 1
    diurnal: {peak: 3h, ratio: 20}
    input: 12000..24000
    output: 20..100
    slo: [e2e.p99<1m]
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
  scaling: {startup: 60s, weights_bandwidth: 2GB/s}
  pools:
    assistant: {model: llama-3.1-70b, weight_dtype: fp8}
    code: {model: qwen3-32b, weight_dtype: fp8}
    customers: {model: llama-3.1-8b, engine: {max_loras: 16, max_cpu_loras: 200}}
    documents: {model: qwen3-14b, scaling: {priority: 1}}
    reports: {model: gpt-oss-20b, scaling: {min: 0}}
