# Agents that plan, call tools in parallel, and answer once all have returned.
model: llama-3.1-8b
sessions: 500

concurrency: 32
ramp: 10s
timeout: 2m
prefix: 3000
steps:
  plan:   {input: 500, output: 200}
  search: {history: plan, copies: 2..6, think: 500ms..3s, input: 1000, output: 100}
  answer: {after: search, history: plan, input: 2000, output: 600}

slo: [session.p95 < 45s]
cluster: {gpu: h100, replicas: 2, router: weighted}
