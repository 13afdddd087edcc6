# Questions answered from four retrieved passages. A few passages are far more
# popular than the rest, and those are what the prefix cache can reuse.
model: llama-3.1-8b
requests: 5000

rate: 8/s
prefix: 400
documents: {count: 5000, tokens: 400..1200, per_request: 4, skew: 1.1}
input: {dist: normal, mean: 60, stddev: 20}
output: {dist: exponential, mean: 150}

cluster: {gpu: h100, replicas: 2, router: weighted}
