# One base model with 200 fine-tunes of uneven popularity, and one more for SQL. The slots are too few: try `loadline explain`.
model: llama-3.1-8b
duration: 5m
slo: ttft.p99<1s

adapters:
  customer: {count: 200, rank: [8, 16], skew: 1}
  sql: {rank: 16}

clients:
  support: {adapter: customer, rate: 24, input: 200..1000, output: 50..250}
  analysts: {adapter: sql, rate: 2, input: 1500, output: 80}

cluster:
  replicas: 4
  engine: {max_loras: 8, max_cpu_loras: 201}
