format: 1
terms:
  matmul_efficiency: 0.69
  narrow_speedup: 0.75
  weight_read_efficiency: 0.89
  expert_efficiency: 0.43
  expert_read_efficiency: 0.89
  expert_skew: 0.22
  attention_efficiency: 0.63
  kv_read_efficiency: 0.92
  activation_passes: 20
  routed_passes: 15.5
  sampler_passes: 17
  layer_us: 43
  expert_layer_us: 18
  all_reduce_us: 3.3
  link_efficiency: 0.87
  launch_us: 640
  host_step_us: 510
  host_request_us: 13
  front_end_us: 6300
  front_end_token_us: 3.7
adjustments:
  ampere: {matmul_efficiency: 0.57}
  blackwell: {matmul_efficiency: 0.51}
  cdna3: {matmul_efficiency: 0.25}
  cdna4: {matmul_efficiency: 0.45}
  amd: {kv_read_efficiency: 0.19, launch_us: 1.95, front_end_us: 2.46, front_end_token_us: 2.19}
  quantized: {layer_us: 1.63}
  widened: {expert_layer_us: 1.9}
