# A Veeksha configuration: short conversations at 4 new sessions a second.
traffic_scheduler:
  type: rate
  interval_generator: {type: poisson, arrival_rate: 4}
session_generator:
  session_graph:
    type: linear
    num_request_generator: {type: uniform, min: 2, max: 5}
  channels:
    - type: text
      body_length_generator: {type: uniform, min: 100, max: 400}
  output_spec:
    text:
      output_length_generator: {type: fixed, value: 128}
client:
  model: meta-llama/Llama-3.1-8B-Instruct
  api_base: http://localhost:8000/v1
runtime:
  max_sessions: 200
evaluators:
  - type: performance
    slos:
      - {name: First chunk, metric: ttfc, percentile: 0.99, value: 0.5}
