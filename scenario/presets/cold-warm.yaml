# Ten prompts of 4,092 to 130,944 tokens, one at a time, and then the same ten again (Opal's SC25).
clients:
  long-prompts:
    concurrency: 1
    input: stair(4092, 8184, 16368, 32736, 49104, 65472, 81840, 98208, 114576, 130944)
    output: 1
    distinct: 10
stages:
  - {name: cold, requests: 10}
  - {name: warm, requests: 10}
