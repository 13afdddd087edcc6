# Batch jobs that arrive in bursts (gamma gaps with a CV of 3.5).
clients:
  bursty:
    rate: 10/s
    arrival: {process: gamma, cv: 3.5}
    class: batch
    input: exponential(512)
    output: exponential(256)
