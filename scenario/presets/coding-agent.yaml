# A coding agent: a long shared system prompt, and a context that grows with each tool result. The figures are illustrative.
clients:
  coding-agent:
    prefix: 12000                    # instructions and tool definitions
    user_prefix: 1000..6000          # the repository's map and rules
    input: {dist: lognormal, median: 150, p99: 2000, max: 4000}         # the task
    next_input: {dist: lognormal, median: 400, p99: 8000, max: 12000}   # a tool's result
    output: {dist: lognormal, median: 180, p99: 2500, max: 4000}
    turns: {dist: lognormal, median: 12, p99: 40, max: 40}
    think: {dist: lognormal, median: 1s, p99: 60s, max: 5m}             # the tool's running time
