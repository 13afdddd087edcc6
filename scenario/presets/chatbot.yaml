# Chat: about 256 tokens in and 256 out.
clients:
  chatbot:
    input: {dist: normal, mean: 256, stddev: 100, min: 2, max: 800}
    output: {dist: normal, mean: 256, stddev: 100, min: 1, max: 1024}
