# 80% of requests share a system prompt of 2,048 tokens, and 20% share nothing.
clients:
  shared:
    rate: 8/s
    class: batch
    prefix: 2048
    input: exponential(256)
    output: exponential(128)
  unique:
    rate: 2/s
    class: standard
    input: exponential(512)
    output: exponential(256)
