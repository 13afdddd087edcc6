format: 1
seed: 1
requests: 6
max_in_flight: 50000
clients:
  default:
    rate: 200/s
    input: 10
    output: 4
cluster:
  pools:
    default:
      step_time: 1ms
