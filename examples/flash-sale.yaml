# A day in a shop: regular users who follow the sun, and a sale at noon.
model: llama-3.1-8b
duration: 24h

clients:
  regulars:
    users: 10000
    user_rate: 5/day
    diurnal: {peak: 14h, ratio: 4}
    prefix: {name: shop, tokens: 1000}
    user_prefix: 100..600            # what the shop knows of each user
    input: {dist: lognormal, median: 80, p99: 600}
    output: {dist: exponential, mean: 150}
    class: critical
  sale:
    rate: 40/s
    windows: [{from: 12h, to: 12h10m}]
    drain: {at: 12h2m, over: 8m}
    arrival: {process: gamma, cv: 2.5}
    prefix: {name: shop, tokens: 1000}
    input: 20..200
    output: {dist: exponential, mean: 80}
    class: standard

classes:
  critical: {slo: [ttft.p99 < 500ms]}
cluster: {gpu: h100, replicas: 2}
