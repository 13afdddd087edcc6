# Writing: about 1,024 tokens in and 1,024 out.
clients:
  contentgen:
    input: {dist: normal, mean: 1024, stddev: 150, min: 10, max: 2048}
    output: {dist: normal, mean: 1024, stddev: 200, min: 10, max: 2048}
