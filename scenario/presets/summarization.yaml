# Summaries of one document: about 4,096 tokens in and 512 out.
clients:
  summarization:
    input: {dist: normal, mean: 4096, stddev: 500, min: 100, max: 8192}
    output: {dist: normal, mean: 512, stddev: 150, min: 10, max: 2048}
