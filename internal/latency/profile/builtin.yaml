format: 1
terms:
  activation_passes: 10.57
  all_reduce_knee: 0.7996
  all_reduce_us: 5.485
  attention_efficiency: 0.7641
  expert_efficiency: 0.3595
  expert_launch_us: 294.4
  expert_layer_us: 55.7
  expert_ramp_tokens: 13.1
  expert_read_efficiency: 0.9077
  expert_skew: 0.7789
  front_end_token_us: 2.738
  front_end_us: 7159
  host_request_us: 11.8
  host_step_us: 379.9
  kv_read_efficiency: 0.8289
  latent_layer_us: 18.47
  launch_us: 313.8
  layer_us: 13.56
  link_efficiency: 0.5723
  matmul_efficiency: 0.8418
  matmul_picojoules: 0.217
  matmul_ramp_tokens: 30.18
  mesh_penalty: 0.6961
  narrow_kv_speedup: 0.5833
  narrow_speedup: 0.8109
  overlap_loss: 0.3398
  quantize_us: 9.873
  routed_passes: 6.335
  sampler_passes: 14.58
  step_us: 226.4
  weight_read_efficiency: 0.7799
adjustments:
  8bit:
    expert_efficiency: 0.6179
    expert_layer_us: 1.386
    expert_read_efficiency: 1.106
    narrow_speedup: 1.057
    quantize_us: 0.8276
    weight_read_efficiency: 1.118
  amd:
    all_reduce_us: 1.207
    attention_efficiency: 1.013
    expert_efficiency: 0.9233
    expert_launch_us: 3.094
    expert_layer_us: 1.338
    expert_read_efficiency: 1.042
    front_end_token_us: 1.346
    front_end_us: 1.123
    kv_read_efficiency: 0.3994
    launch_us: 1.239
    layer_us: 1.191
    link_efficiency: 1.229
    matmul_efficiency: 0.3228
    narrow_kv_speedup: 0.8356
    weight_read_efficiency: 0.7419
  ampere:
    attention_efficiency: 0.9998
    kv_read_efficiency: 0.9666
    layer_us: 1.03
    link_efficiency: 0.9423
    matmul_efficiency: 0.8885
    weight_read_efficiency: 0.713
  blackwell:
    attention_efficiency: 1.048
    expert_efficiency: 0.6971
    expert_layer_us: 0.9023
    expert_read_efficiency: 1.076
    kv_read_efficiency: 1.09
    layer_us: 0.8883
    link_efficiency: 0.756
    matmul_efficiency: 0.8089
    narrow_kv_speedup: 1.724
    weight_read_efficiency: 0.9589
  cdna3:
    attention_efficiency: 1.004
    expert_efficiency: 0.9686
    expert_layer_us: 1.097
    expert_read_efficiency: 1.003
    kv_read_efficiency: 1
    layer_us: 1.01
    link_efficiency: 0.9223
    matmul_efficiency: 0.7591
    narrow_kv_speedup: 0.9415
    weight_read_efficiency: 0.9365
  cdna4:
    attention_efficiency: 1.001
    expert_efficiency: 0.9871
    expert_layer_us: 1.038
    expert_read_efficiency: 1.02
    kv_read_efficiency: 0.8446
    layer_us: 1.092
    link_efficiency: 1.237
    matmul_efficiency: 0.9106
    narrow_kv_speedup: 0.8875
    weight_read_efficiency: 0.9589
  early:
    expert_launch_us: 1.259
    expert_layer_us: 0.9971
    launch_us: 0.968
    layer_us: 1.02
    quantize_us: 1.11
    step_us: 0.9401
  fp4:
    expert_efficiency: 0.9422
    expert_layer_us: 0.8249
    expert_read_efficiency: 1.143
    narrow_speedup: 0.9761
    quantize_us: 1.204
    weight_read_efficiency: 0.6486
  gddr:
    attention_efficiency: 1.004
    expert_efficiency: 1.058
    expert_layer_us: 0.9876
    expert_read_efficiency: 1.016
    kv_read_efficiency: 1.048
    layer_us: 0.9891
    link_efficiency: 0.7226
    matmul_efficiency: 1.114
    weight_read_efficiency: 1.143
  hopper:
    attention_efficiency: 1.027
    expert_efficiency: 1.109
    expert_layer_us: 1.038
    expert_read_efficiency: 1.026
    kv_read_efficiency: 1.031
    layer_us: 0.9774
    link_efficiency: 1.33
    matmul_efficiency: 1.431
    narrow_kv_speedup: 0.6318
    weight_read_efficiency: 1.267
  pcie:
    all_reduce_us: 1.133
    link_efficiency: 0.3697
  sglang:
    activation_passes: 1.016
    all_reduce_us: 0.7973
    expert_efficiency: 0.6308
    expert_layer_us: 1.39
    front_end_token_us: 1.047
    front_end_us: 6.524
    kv_read_efficiency: 0.752
    launch_us: 0.7923
    layer_us: 0.7997
    matmul_efficiency: 0.9517
  trtllm:
    activation_passes: 0.8984
    all_reduce_us: 0.7525
    front_end_token_us: 0.8743
    front_end_us: 0.9275
    kv_read_efficiency: 1.157
    launch_us: 0.8338
    layer_us: 0.795
    matmul_efficiency: 1.419
  widened:
    expert_efficiency: 0.8001
    expert_layer_us: 1.006
    expert_read_efficiency: 0.9951
    weight_read_efficiency: 0.9886
