# Answers from many documents: about 10,240 tokens in and 1,536 out.
clients:
  multidoc:
    input: {dist: normal, mean: 10240, stddev: 1200, min: 500, max: 20480}
    output: {dist: normal, mean: 1536, stddev: 300, min: 50, max: 4096}
