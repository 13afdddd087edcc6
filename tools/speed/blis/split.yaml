# For 2 prefill and 2 decode engines.
version: "2"
seed: 1
aggregate_rate: 30
num_requests: 1500
clients:
  - id: users
    rate_fraction: 1.0
    streaming: true
    arrival: {process: poisson}
    input_distribution: {type: gaussian, params: {mean: 1024, std_dev: 256, min: 128, max: 2048}}
    output_distribution: {type: gaussian, params: {mean: 256, std_dev: 64, min: 32, max: 512}}
