# The imported fleet at its highest load, held steady. It runs much faster than the whole of scenario.yaml.
include: scenario.yaml
spikes: []
rate: 14.57/s
duration: 12m
warmup: 1m
