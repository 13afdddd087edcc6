# A bulk tenant with 90% of the requests beside a critical one with 10%.
clients:
  bulk:
    rate: 9/s
    tenant: bulk
    class: batch
    input: exponential(1024)
    output: exponential(512)
  urgent:
    rate: 1/s
    tenant: urgent
    class: critical
    input: {dist: normal, mean: 128, stddev: 50, min: 10, max: 2048}
    output: exponential(64)
