# 20 documents of 2,048 tokens, for a GPU that holds 3. tiers-offload.yaml has the tiers.
version: "2"
seed: 1
aggregate_rate: 4
num_requests: 100
cohorts:
  - id: app
    population: 20
    rate_fraction: 1.0
    streaming: true
    prefix_group: sys
    prefix_sharing: per_member
    prefix_length: 2048
    arrival: {process: poisson}
    input_distribution: {type: gaussian, params: {mean: 256, std_dev: 64, min: 32, max: 512}}
    output_distribution: {type: gaussian, params: {mean: 128, std_dev: 32, min: 16, max: 256}}
