# Equal parts of critical, standard and batch traffic.
clients:
  realtime:
    rate: 3/s
    class: critical
    input: {dist: normal, mean: 64, stddev: 20, min: 10, max: 256}
    output: exponential(32)
  interactive:
    rate: 3/s
    class: standard
    input: {dist: normal, mean: 256, stddev: 100, min: 32, max: 2048}
    output: exponential(128)
  offline:
    rate: 3/s
    class: batch
    input: exponential(1024)
    output: exponential(512)
