# A workload spec in BLIS's format: conversations behind one system prompt, beside bursts of batch jobs.
version: "2"
seed: 7
aggregate_rate: 4
num_requests: 600
clients:
  - id: chat
    rate_fraction: 0.75
    slo_class: critical
    prefix_group: assistant
    prefix_length: 768
    arrival: {process: poisson}
    input_distribution: {type: gaussian, params: {mean: 90, std_dev: 40, min: 4, max: 400}}
    output_distribution: {type: exponential, params: {mean: 150}}
    reasoning:
      multi_turn: {max_rounds: 3, think_time_us: 4000000, context_growth: accumulate}
  - id: digests
    rate_fraction: 0.25
    slo_class: batch
    arrival: {process: gamma, cv: 2}
    input_distribution: {type: lognormal, params: {mu: 7.5, sigma: 0.4}}
    output_distribution: {type: constant, params: {value: 200}}
