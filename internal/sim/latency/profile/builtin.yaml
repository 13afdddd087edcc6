# Written by tools/fit; docs/accuracy.md credits the measurements.
format: 2
terms:
  activation_passes: 20.72
  all_reduce_knee: 1.407
  all_reduce_us: 3.615
  arithmetic_power: 5.206
  attention_efficiency: 0.6411
  burst_stall_ms: 15.85
  busy_power: 0.1968
  clock_share: 0.6183
  cold_start_ms: 24.66
  dispatch_efficiency: 0.5551
  dispatch_us: 12.31
  draft_diversity: 0.6668
  draft_layers: 1.964
  draft_request_us: 4.809
  draft_reread_share: 0.2217
  draft_us: 238.3
  expert_choice_growth: 0.1743
  expert_doubling_us: 1.114
  expert_efficiency: 0.6422
  expert_imbalance: 1.229
  expert_launch_us: 303.6
  expert_layer_us: 32.86
  expert_ramp_tokens: 21.08
  expert_read_efficiency: 0.8515
  expert_skew: 0.887
  front_end_token_us: 2.944
  front_end_us: 6746
  gather_passes: 2.292
  handoff_us: 2050
  host_request_us: 14.35
  host_step_us: 287.1
  idle_expert_tokens: 0.1
  idle_power: 0.16
  inner_passes: 6.422
  key_norm_reduces: 1.416
  key_norm_us: 2.784
  kv_read_efficiency: 0.8441
  latent_decode_efficiency: 0.6609
  latent_layer_us: 16.51
  latent_passes: 5.389
  latent_prefill_efficiency: 0.7918
  latent_read_efficiency: 0.5817
  launch_us: 258.3
  layer_us: 12.81
  link_efficiency: 0.7492
  matmul_efficiency: 0.8773
  matmul_picojoules: 0.1771
  matmul_ramp_tokens: 31.83
  memory_power: 1.38
  mesh_penalty: 0.7043
  mixer_launch_us: 476.5
  narrow_kv_speedup: 0.703
  narrow_speedup: 0.8467
  network_efficiency: 0.8812
  network_hop_us: 15.07
  network_reduce_efficiency: 0.6327
  network_us: 11.01
  overlap_loss: 0.4013
  quantize_us: 6.918
  rank_sync_us: 453.7
  rebalanced_share: 0.3226
  recurrent_layer_us: 26.16
  routed_passes: 7.188
  sampler_passes: 20.51
  scan_efficiency: 0.02679
  shared_expert_us: 13.99
  sparse_efficiency: 0.3277
  sparse_layer_us: 80.49
  step_us: 410
  stream_chunk_us: 25
  weight_read_efficiency: 0.8218
adjustments:
  8bit:
    expert_efficiency: 1.176
    expert_layer_us: 1.41
    expert_ramp_tokens: 0.5617
    expert_read_efficiency: 0.8932
    matmul_efficiency: 0.7459
    narrow_speedup: 1.026
    quantize_us: 0.8602
    routed_passes: 0.5632
  amd:
    activation_passes: 1.37
    all_reduce_us: 1.131
    attention_efficiency: 0.4937
    cold_start_ms: 1.81
    dispatch_efficiency: 1.789
    dispatch_us: 4.874
    expert_efficiency: 1.132
    expert_launch_us: 1.431
    expert_layer_us: 1.12
    expert_read_efficiency: 1.107
    front_end_token_us: 1.4
    front_end_us: 0.9139
    gather_passes: 1.37
    inner_passes: 1.37
    key_norm_us: 1.117
    kv_read_efficiency: 0.1836
    latent_decode_efficiency: 0.5214
    latent_layer_us: 1.162
    latent_passes: 1.37
    latent_prefill_efficiency: 0.84
    latent_read_efficiency: 0.618
    launch_us: 1.547
    layer_us: 1.146
    link_efficiency: 1.136
    matmul_efficiency: 0.5069
    mixer_launch_us: 0.8801
    narrow_kv_speedup: 0.8748
    quantize_us: 1.117
    recurrent_layer_us: 1.117
    routed_passes: 1.37
    shared_expert_us: 1.117
    sparse_layer_us: 1.117
    weight_read_efficiency: 0.6749
  amd+8bit:
    expert_efficiency: 0.9028
    expert_layer_us: 0.9886
    quantize_us: 1.004
  amd+early+sglang:
    activation_passes: 0.8318
    burst_stall_ms: 0.3674
    expert_efficiency: 1.387
    expert_launch_us: 0.6266
    expert_layer_us: 1.325
    gather_passes: 0.8318
    inner_passes: 0.8318
    key_norm_us: 1.325
    latent_layer_us: 1.599
    latent_passes: 0.8318
    launch_us: 0.6266
    layer_us: 1.325
    mixer_launch_us: 0.6266
    quantize_us: 1.325
    recurrent_layer_us: 1.325
    routed_passes: 0.8318
    shared_expert_us: 1.325
    sparse_layer_us: 1.325
  amd+fp4:
    cold_start_ms: 11.37
    expert_efficiency: 1.109
    expert_layer_us: 0.9129
    quantize_us: 1.102
    weight_read_efficiency: 0.7718
  amd+recent:
    activation_passes: 0.6715
    expert_efficiency: 0.9415
    expert_launch_us: 0.994
    expert_layer_us: 1.012
    gather_passes: 0.6715
    inner_passes: 0.6715
    key_norm_us: 1.012
    latent_layer_us: 1.102
    latent_passes: 0.6715
    launch_us: 0.994
    layer_us: 1.012
    mixer_launch_us: 0.994
    quantize_us: 1.012
    recurrent_layer_us: 1.012
    routed_passes: 0.6715
    shared_expert_us: 1.012
    sparse_layer_us: 1.012
  amd+sglang:
    burst_stall_ms: 4.402
    expert_efficiency: 0.3547
    expert_launch_us: 0.8976
    expert_layer_us: 1.014
    key_norm_us: 1.014
    latent_layer_us: 2.054
    launch_us: 0.8976
    layer_us: 1.014
    mixer_launch_us: 0.8976
    quantize_us: 1.014
    recurrent_layer_us: 1.014
    shared_expert_us: 1.014
    sparse_layer_us: 1.014
  amd+sglang+blocks:
    burst_stall_ms: 2.288
  amd+vllm:
    expert_efficiency: 1.672
    expert_ramp_tokens: 2.541
  amd+widened:
    cold_start_ms: 30.52
    expert_efficiency: 1.03
    expert_layer_us: 1.111
  ampere:
    activation_passes: 1.028
    all_reduce_us: 0.997
    attention_efficiency: 1.018
    expert_efficiency: 1.125
    expert_launch_us: 1.002
    expert_layer_us: 1.066
    expert_ramp_tokens: 0.6361
    expert_read_efficiency: 0.9873
    key_norm_us: 1.066
    kv_read_efficiency: 0.4046
    latent_decode_efficiency: 0.3653
    latent_layer_us: 1.066
    latent_passes: 0.8
    latent_prefill_efficiency: 0.5819
    latent_read_efficiency: 0.2405
    launch_us: 1.002
    layer_us: 1.097
    link_efficiency: 0.9591
    matmul_efficiency: 1.102
    matmul_picojoules: 1.208
    matmul_ramp_tokens: 1.349
    mixer_launch_us: 1.002
    quantize_us: 1.066
    recurrent_layer_us: 1.066
    shared_expert_us: 1.066
    sparse_layer_us: 1.066
    weight_read_efficiency: 0.7943
  b200:
    expert_read_efficiency: 1.027
    kv_read_efficiency: 1.009
    latent_read_efficiency: 1.003
    matmul_efficiency: 1.008
    weight_read_efficiency: 0.99
  b300:
    attention_efficiency: 1.08
    expert_read_efficiency: 0.9583
    kv_read_efficiency: 1.011
    latent_decode_efficiency: 1.01
    latent_prefill_efficiency: 1.245
    latent_read_efficiency: 1.002
    matmul_efficiency: 1.088
    weight_read_efficiency: 0.9782
  b300+fp4:
    expert_efficiency: 1.032
    narrow_speedup: 0.5856
  blackwell:
    activation_passes: 1.217
    all_reduce_us: 1.273
    arithmetic_power: 1.085
    attention_efficiency: 1.02
    busy_power: 0.7258
    dispatch_efficiency: 0.6806
    dispatch_us: 1.235
    expert_efficiency: 0.4896
    expert_launch_us: 1.239
    expert_layer_us: 0.9041
    expert_ramp_tokens: 2.077
    expert_read_efficiency: 0.8693
    key_norm_us: 0.8757
    kv_read_efficiency: 1.516
    latent_decode_efficiency: 3.616
    latent_layer_us: 0.6385
    latent_passes: 1.467
    latent_prefill_efficiency: 1.288
    latent_read_efficiency: 1.103
    launch_us: 1.239
    layer_us: 0.8588
    link_efficiency: 0.7816
    matmul_efficiency: 0.6969
    matmul_picojoules: 0.3887
    matmul_ramp_tokens: 1.155
    memory_power: 1.391
    mixer_launch_us: 1.239
    narrow_kv_speedup: 2.249
    quantize_us: 0.8757
    recurrent_layer_us: 0.8757
    shared_expert_us: 0.8757
    sparse_layer_us: 0.8757
    weight_read_efficiency: 0.8967
  blackwell+8bit:
    expert_efficiency: 1.03
    expert_layer_us: 1.044
    quantize_us: 0.6985
  blackwell+fp4:
    expert_efficiency: 0.957
    expert_layer_us: 0.9015
    quantize_us: 1.006
    weight_read_efficiency: 0.8942
  blackwell+sglang:
    cold_start_ms: 1.303
  blocks:
    burst_stall_ms: 6.438
    draft_layers: 1.422
    draft_request_us: 1.422
    draft_us: 1.422
    expert_efficiency: 0.3049
    expert_layer_us: 0.9447
    expert_ramp_tokens: 0.4452
    expert_read_efficiency: 1.755
    matmul_efficiency: 0.829
    narrow_speedup: 0.5754
    quantize_us: 0.9641
    routed_passes: 0.5495
  cdna3:
    activation_passes: 1.074
    attention_efficiency: 0.9537
    expert_efficiency: 0.9304
    expert_launch_us: 1.377
    expert_layer_us: 1.044
    expert_read_efficiency: 1.005
    key_norm_us: 0.9915
    kv_read_efficiency: 0.9858
    latent_layer_us: 1.341
    latent_read_efficiency: 1.019
    launch_us: 1.377
    layer_us: 0.9617
    link_efficiency: 0.8771
    matmul_efficiency: 0.7879
    matmul_ramp_tokens: 1.028
    mixer_launch_us: 1.377
    narrow_kv_speedup: 0.806
    quantize_us: 0.9915
    recurrent_layer_us: 0.9915
    shared_expert_us: 0.9915
    sparse_layer_us: 0.9915
    weight_read_efficiency: 0.9609
  cdna3+early+sglang:
    latent_layer_us: 0.8829
  cdna3+middle+sglang:
    latent_layer_us: 5.235
  cdna3+recent+sglang:
    latent_layer_us: 1.852
  cdna4:
    activation_passes: 0.9754
    attention_efficiency: 1.001
    expert_efficiency: 1.128
    expert_launch_us: 0.8365
    expert_layer_us: 0.9911
    expert_read_efficiency: 1.004
    key_norm_us: 1.043
    kv_read_efficiency: 0.8259
    latent_layer_us: 0.8159
    latent_read_efficiency: 1.035
    launch_us: 0.8365
    layer_us: 1.093
    link_efficiency: 1.237
    matmul_efficiency: 1.12
    matmul_ramp_tokens: 1.009
    mixer_launch_us: 0.8365
    narrow_kv_speedup: 1.085
    quantize_us: 1.043
    recurrent_layer_us: 1.043
    shared_expert_us: 1.043
    sparse_layer_us: 1.043
    weight_read_efficiency: 0.972
  decode:
    activation_passes: 0.8724
    expert_efficiency: 1.606
    expert_imbalance: 0.9727
    expert_layer_us: 0.9625
    key_norm_us: 0.9625
    latent_layer_us: 0.9625
    layer_us: 0.9625
    quantize_us: 0.9625
    recurrent_layer_us: 0.9625
    routed_passes: 0.7136
    shared_expert_us: 0.9625
    sparse_layer_us: 0.9625
  dp:
    dispatch_efficiency: 1.029
    dispatch_us: 1.243
    draft_layers: 0.5482
    draft_request_us: 0.5482
    draft_us: 0.5482
    expert_efficiency: 1.12
    expert_imbalance: 0.9913
    expert_layer_us: 1.441
    link_efficiency: 0.8815
    matmul_efficiency: 1.084
  dp+amd:
    dispatch_efficiency: 1.113
    dispatch_us: 1.288
    expert_efficiency: 1.109
    expert_layer_us: 0.9395
    latent_decode_efficiency: 0.8722
    rank_sync_us: 0.9944
  dp+sglang:
    dispatch_efficiency: 0.882
    dispatch_us: 0.9846
    expert_efficiency: 1.176
    expert_layer_us: 1.198
    latent_decode_efficiency: 0.9265
    rank_sync_us: 1.23
  dp+trtllm:
    dispatch_efficiency: 1.119
    dispatch_us: 1.192
    expert_efficiency: 0.952
    expert_layer_us: 0.9901
    latent_decode_efficiency: 1.011
    rank_sync_us: 0.7685
  early:
    latent_layer_us: 1.792
  early+sglang:
    activation_passes: 1.273
    burst_stall_ms: 0.3802
    expert_efficiency: 0.8972
    expert_launch_us: 0.857
    expert_layer_us: 1.021
    gather_passes: 1.273
    inner_passes: 1.273
    key_norm_us: 1.051
    latent_layer_us: 1.276
    latent_passes: 1.273
    launch_us: 0.857
    layer_us: 1.051
    matmul_efficiency: 0.7906
    mixer_launch_us: 0.857
    quantize_us: 1.334
    recurrent_layer_us: 1.051
    routed_passes: 1.273
    shared_expert_us: 1.051
    sparse_layer_us: 1.051
  early+trtllm:
    activation_passes: 1.009
    expert_efficiency: 0.8984
    expert_launch_us: 0.9639
    expert_layer_us: 1.288
    gather_passes: 1.009
    inner_passes: 1.009
    key_norm_us: 1.134
    latent_layer_us: 1.308
    latent_passes: 1.009
    launch_us: 0.9639
    layer_us: 1.134
    matmul_efficiency: 0.7996
    mixer_launch_us: 0.9639
    quantize_us: 1.606
    recurrent_layer_us: 1.134
    routed_passes: 1.009
    shared_expert_us: 1.134
    sparse_layer_us: 1.134
  early+vllm:
    expert_efficiency: 0.9504
    expert_launch_us: 1.255
    expert_layer_us: 1.138
    key_norm_us: 1.041
    latent_layer_us: 1.032
    launch_us: 1.255
    layer_us: 1.041
    mixer_launch_us: 1.255
    quantize_us: 1.104
    recurrent_layer_us: 1.041
    shared_expert_us: 1.041
    sparse_layer_us: 1.041
    step_us: 1.018
  early+vllm+amd:
    expert_layer_us: 1.195
    layer_us: 1.046
  early+vllm+blackwell:
    expert_layer_us: 1.026
    layer_us: 1.002
  early+vllm+hopper:
    expert_layer_us: 1.42
    layer_us: 0.9386
  ep:
    expert_doubling_us: 0.6841
    expert_efficiency: 0.9425
    expert_layer_us: 0.9895
    expert_read_efficiency: 0.9484
    matmul_efficiency: 0.6916
  fp4:
    expert_efficiency: 2.127
    expert_layer_us: 0.8811
    expert_ramp_tokens: 1.255
    expert_read_efficiency: 2.788
    narrow_speedup: 1.116
    quantize_us: 1.047
    weight_read_efficiency: 0.6901
  gather:
    expert_efficiency: 1
    expert_imbalance: 0.9998
    expert_layer_us: 1.378
    gather_passes: 2.076
    link_efficiency: 0.8815
  gather+nodes:
    network_hop_us: 0.753
    network_reduce_efficiency: 0.9702
  gb200:
    expert_read_efficiency: 0.9906
    kv_read_efficiency: 1.004
    latent_read_efficiency: 1.001
    matmul_efficiency: 0.7602
    weight_read_efficiency: 0.9863
  gb300:
    attention_efficiency: 1.251
    expert_layer_us: 0.9898
    expert_read_efficiency: 0.9584
    key_norm_us: 0.9898
    kv_read_efficiency: 1.165
    latent_decode_efficiency: 1.172
    latent_layer_us: 0.9898
    latent_prefill_efficiency: 1.358
    latent_read_efficiency: 1.159
    layer_us: 0.9898
    matmul_efficiency: 0.9754
    quantize_us: 0.9898
    recurrent_layer_us: 0.9898
    shared_expert_us: 0.9898
    sparse_layer_us: 0.9898
    weight_read_efficiency: 0.9825
  gb300+fp4:
    expert_efficiency: 1.022
    narrow_speedup: 0.5414
  gddr:
    activation_passes: 0.9637
    all_reduce_us: 0.959
    attention_efficiency: 0.7472
    expert_efficiency: 1.683
    expert_launch_us: 0.9918
    expert_layer_us: 0.9812
    expert_ramp_tokens: 0.8754
    expert_read_efficiency: 1.123
    key_norm_us: 0.984
    kv_read_efficiency: 1.896
    latent_decode_efficiency: 0.4078
    latent_layer_us: 1.132
    latent_passes: 0.7461
    latent_prefill_efficiency: 1.023
    latent_read_efficiency: 0.8245
    launch_us: 0.9918
    layer_us: 0.9782
    link_efficiency: 0.7179
    matmul_efficiency: 1.481
    matmul_picojoules: 1.024
    matmul_ramp_tokens: 0.8713
    mixer_launch_us: 0.9918
    narrow_kv_speedup: 2.121
    quantize_us: 0.984
    recurrent_layer_us: 0.984
    shared_expert_us: 0.984
    sparse_layer_us: 0.984
    weight_read_efficiency: 1.17
  h100:
    expert_read_efficiency: 1.002
    kv_read_efficiency: 1.036
    latent_read_efficiency: 1.049
    matmul_efficiency: 0.9648
    weight_read_efficiency: 1.054
  h200:
    expert_read_efficiency: 0.995
    kv_read_efficiency: 0.9545
    latent_read_efficiency: 0.9791
    matmul_efficiency: 0.9859
    weight_read_efficiency: 1.037
  hopper:
    activation_passes: 0.7949
    all_reduce_us: 0.7718
    arithmetic_power: 0.8898
    attention_efficiency: 1.121
    busy_power: 1.371
    dispatch_efficiency: 1.33
    dispatch_us: 0.789
    expert_efficiency: 1.133
    expert_launch_us: 0.663
    expert_layer_us: 1.009
    expert_ramp_tokens: 1.049
    expert_read_efficiency: 1.026
    key_norm_us: 1.024
    kv_read_efficiency: 1.062
    latent_decode_efficiency: 1.378
    latent_layer_us: 1.042
    latent_passes: 1.103
    latent_prefill_efficiency: 1.458
    latent_read_efficiency: 2.363
    launch_us: 0.663
    layer_us: 0.9958
    link_efficiency: 1.911
    matmul_efficiency: 0.8868
    matmul_picojoules: 0.2979
    matmul_ramp_tokens: 0.6965
    memory_power: 0.7259
    mixer_launch_us: 0.663
    narrow_kv_speedup: 0.4459
    quantize_us: 1.024
    recurrent_layer_us: 1.024
    shared_expert_us: 1.024
    sparse_layer_us: 1.024
    weight_read_efficiency: 1.285
  hopper+8bit:
    expert_efficiency: 0.9681
    expert_layer_us: 1.2
    quantize_us: 1.227
  hopper+widened:
    expert_efficiency: 1.09
    expert_layer_us: 1.079
  kv8:
    attention_efficiency: 1.261
    latent_decode_efficiency: 0.5636
    latent_prefill_efficiency: 1.424
    latent_read_efficiency: 0.5823
  low_latency:
    expert_efficiency: 1.031
    expert_imbalance: 4.892
    expert_layer_us: 0.9271
    expert_ramp_tokens: 0.8333
    routed_passes: 0.8734
  low_latency+blocks:
    expert_efficiency: 0.7249
    expert_layer_us: 1.288
    expert_ramp_tokens: 1.193
    routed_passes: 1.172
  nodes:
    all_reduce_knee: 2.626
    rank_sync_us: 0.6591
  nvidia+all_to_all:
    expert_efficiency: 2.649
    expert_ramp_tokens: 0.8865
    routed_passes: 0.6739
  nvidia+all_to_all+blocks:
    expert_efficiency: 5.229
    expert_ramp_tokens: 0.7992
    routed_passes: 0.3727
  nvidia+vllm:
    latent_layer_us: 2.627
    latent_passes: 1.768
  pcie:
    all_reduce_us: 2.955
    link_efficiency: 0.1895
  pools:
    front_end_token_us: 1.175
    front_end_us: 1.691
  pools+sglang:
    front_end_token_us: 0.9422
    front_end_us: 0.7649
  pools+trtllm:
    front_end_token_us: 1.053
    front_end_us: 1.804
  prefill:
    activation_passes: 0.8217
    expert_efficiency: 0.9776
    expert_imbalance: 1.02
    expert_launch_us: 1.05
    launch_us: 1.05
    mixer_launch_us: 1.05
    routed_passes: 0.5042
  prefill+gather:
    activation_passes: 1.108
    expert_efficiency: 1.065
    expert_imbalance: 1.015
    expert_launch_us: 1.023
    launch_us: 1.023
    mixer_launch_us: 1.023
    routed_passes: 1.309
  prefill+low_latency+blocks:
    expert_efficiency: 1.234
  quantized:
    busy_power: 2.34
  rack:
    activation_passes: 0.9288
    all_reduce_us: 1.093
    attention_efficiency: 1.125
    dispatch_efficiency: 1.315
    expert_launch_us: 1.006
    expert_layer_us: 1.005
    gather_passes: 0.9288
    inner_passes: 0.9288
    key_norm_us: 1.005
    kv_read_efficiency: 1.125
    latent_decode_efficiency: 1.125
    latent_layer_us: 1.005
    latent_passes: 0.9288
    latent_prefill_efficiency: 1.125
    latent_read_efficiency: 1.125
    launch_us: 1.006
    layer_us: 1.005
    mixer_launch_us: 1.006
    quantize_us: 1.005
    recurrent_layer_us: 1.005
    routed_passes: 0.9288
    shared_expert_us: 1.005
    sparse_layer_us: 1.005
  recent:
    latent_layer_us: 0.7526
  recent+sglang:
    activation_passes: 0.8954
    draft_layers: 0.6833
    draft_request_us: 0.6833
    draft_us: 0.6833
    expert_efficiency: 1.001
    expert_launch_us: 1.009
    expert_layer_us: 0.9942
    gather_passes: 0.8954
    inner_passes: 0.8954
    key_norm_us: 0.994
    latent_layer_us: 0.9968
    latent_passes: 0.8954
    launch_us: 1.009
    layer_us: 0.994
    matmul_efficiency: 1.019
    mixer_launch_us: 1.009
    quantize_us: 0.9829
    recurrent_layer_us: 0.994
    routed_passes: 0.8954
    shared_expert_us: 0.994
    sparse_layer_us: 0.994
  recent+sglang+low_latency:
    activation_passes: 0.7468
    expert_efficiency: 1.02
    expert_launch_us: 1.019
    expert_layer_us: 0.9567
    gather_passes: 0.7468
    inner_passes: 0.7468
    key_norm_us: 0.9735
    latent_layer_us: 0.9383
    latent_passes: 0.7468
    launch_us: 1.019
    layer_us: 0.9735
    matmul_efficiency: 1.012
    mixer_launch_us: 1.019
    quantize_us: 0.9337
    recurrent_layer_us: 0.9735
    routed_passes: 0.7468
    shared_expert_us: 0.9735
    sparse_layer_us: 0.9735
  recent+vllm:
    expert_efficiency: 1.118
    expert_launch_us: 0.8167
    expert_layer_us: 0.8861
    key_norm_us: 0.9576
    latent_layer_us: 0.9576
    launch_us: 0.8167
    layer_us: 0.9576
    mixer_launch_us: 0.8167
    quantize_us: 0.9189
    recurrent_layer_us: 0.9576
    shared_expert_us: 0.9576
    sparse_layer_us: 0.9576
  sglang:
    activation_passes: 1.064
    all_reduce_knee: 1.077
    all_reduce_us: 1.087
    attention_efficiency: 1.009
    burst_stall_ms: 1.777
    cold_start_ms: 1.51
    dispatch_efficiency: 0.8344
    dispatch_us: 1.156
    draft_layers: 1.792
    draft_request_us: 2.621
    draft_us: 1.595
    expert_efficiency: 0.7944
    expert_launch_us: 1.6
    expert_layer_us: 0.9225
    front_end_token_us: 1.285
    front_end_us: 1.116
    gather_passes: 1.045
    handoff_us: 1.754
    inner_passes: 1.045
    key_norm_us: 0.9359
    kv_read_efficiency: 0.9666
    latent_layer_us: 0.9059
    latent_passes: 1.039
    launch_us: 1.519
    layer_us: 0.9163
    matmul_efficiency: 0.8647
    mixer_launch_us: 1.226
    quantize_us: 0.6719
    rank_sync_us: 1.5
    recurrent_layer_us: 0.9359
    routed_passes: 1
    sampler_passes: 1.976
    shared_expert_us: 0.9359
    sparse_layer_us: 0.9359
    stream_chunk_us: 0.2
  sglang+blocks:
    expert_efficiency: 0.7252
    expert_layer_us: 0.9745
    expert_ramp_tokens: 0.6463
    quantize_us: 0.995
  sglang+decode:
    all_reduce_knee: 2.028
  sglang+gather:
    gather_passes: 2.189
  sglang+prefill:
    expert_launch_us: 1.352
    launch_us: 1.352
    mixer_launch_us: 1.352
  throughput:
    expert_efficiency: 0.7394
    expert_layer_us: 1.159
    expert_ramp_tokens: 1.037
    routed_passes: 1.137
  throughput+blocks:
    expert_efficiency: 1.137
    expert_layer_us: 1.05
    expert_ramp_tokens: 0.9303
    routed_passes: 1.011
  trtllm:
    activation_passes: 0.8278
    all_reduce_knee: 1.125
    all_reduce_us: 0.7333
    attention_efficiency: 0.958
    burst_stall_ms: 5.646
    cold_start_ms: 0.5845
    dispatch_efficiency: 1.169
    dispatch_us: 0.8549
    draft_layers: 0.8337
    draft_request_us: 0.8473
    draft_us: 0.7294
    expert_efficiency: 1.128
    expert_launch_us: 0.8223
    expert_layer_us: 0.8951
    front_end_token_us: 0.7416
    front_end_us: 1.165
    gather_passes: 0.8981
    handoff_us: 1.48
    host_request_us: 1.003
    inner_passes: 0.8981
    key_norm_us: 0.9027
    kv_read_efficiency: 1.023
    latent_layer_us: 0.8867
    latent_passes: 0.8685
    launch_us: 0.7248
    layer_us: 0.8926
    matmul_efficiency: 1.051
    mixer_launch_us: 1.093
    quantize_us: 0.9467
    rank_sync_us: 0.5968
    recurrent_layer_us: 0.9027
    routed_passes: 0.8253
    sampler_passes: 1.577
    shared_expert_us: 0.9027
    sparse_layer_us: 0.9027
    stream_chunk_us: 0.2
  trtllm+all_to_all+blocks:
    expert_efficiency: 0.07217
    expert_ramp_tokens: 1.016
    routed_passes: 1.078
  trtllm+blocks:
    expert_efficiency: 1.124
    expert_layer_us: 1.089
    expert_ramp_tokens: 0.9271
    quantize_us: 1.016
  trtllm+throughput+blocks:
    expert_efficiency: 1.307
    expert_layer_us: 1.396
    expert_ramp_tokens: 1.019
    routed_passes: 1.105
  ultra:
    attention_efficiency: 1.521
    expert_layer_us: 0.9898
    key_norm_us: 0.9898
    kv_read_efficiency: 1.521
    latent_decode_efficiency: 1.521
    latent_layer_us: 0.9898
    latent_prefill_efficiency: 1.521
    latent_read_efficiency: 1.521
    layer_us: 0.9898
    quantize_us: 0.9898
    recurrent_layer_us: 0.9898
    shared_expert_us: 0.9898
    sparse_layer_us: 0.9898
  vllm:
    activation_passes: 1.277
    all_reduce_knee: 0.8938
    all_reduce_us: 1.223
    attention_efficiency: 1.033
    draft_layers: 0.9549
    draft_request_us: 0.8916
    draft_us: 1.045
    expert_efficiency: 1.11
    expert_launch_us: 0.6345
    expert_layer_us: 1.201
    front_end_token_us: 1.035
    front_end_us: 0.9015
    gather_passes: 1.194
    handoff_us: 0.5894
    inner_passes: 1.194
    key_norm_us: 1.145
    kv_read_efficiency: 1.018
    latent_layer_us: 1.081
    latent_passes: 1.148
    launch_us: 0.7849
    layer_us: 1.167
    matmul_efficiency: 1.068
    mixer_launch_us: 0.5582
    quantize_us: 1.333
    rank_sync_us: 0.9786
    recurrent_layer_us: 1.145
    routed_passes: 1.355
    shared_expert_us: 1.145
    sparse_layer_us: 1.145
  vllm+blackwell:
    activation_passes: 1.091
    expert_launch_us: 0.9923
    gather_passes: 1.091
    inner_passes: 1.091
    latent_passes: 1.091
    launch_us: 0.9923
    mixer_launch_us: 0.9923
    routed_passes: 1.091
  vllm+blackwell+8bit:
    narrow_speedup: 0.1893
  vllm+blocks:
    expert_efficiency: 1.11
    expert_layer_us: 0.9123
    expert_ramp_tokens: 1.326
    narrow_speedup: 0.9187
    quantize_us: 0.9731
  vllm+ep:
    expert_doubling_us: 0.6864
    expert_efficiency: 0.835
    expert_layer_us: 0.9191
    expert_read_efficiency: 1.033
  vllm+kv8:
    latent_layer_us: 1.006
  vllm+low_latency:
    expert_efficiency: 1.135
    expert_layer_us: 1.094
    expert_ramp_tokens: 0.9211
    routed_passes: 1.08
  vllm11:
    activation_passes: 0.9928
    expert_layer_us: 1.254
    expert_skew: 1.348
    gather_passes: 0.9928
    host_request_us: 0.902
    host_step_us: 0.6604
    inner_passes: 0.9928
    key_norm_us: 1.272
    latent_layer_us: 1.272
    latent_passes: 0.9928
    layer_us: 1.378
    matmul_efficiency: 0.8654
    quantize_us: 1.272
    recurrent_layer_us: 1.272
    routed_passes: 0.9928
    sampler_passes: 9.086
    shared_expert_us: 1.272
    sparse_layer_us: 1.272
  vllm11+16bit:
    expert_efficiency: 0.862
    expert_layer_us: 0.6905
    expert_read_efficiency: 0.6192
  vllm11+16bit+ep:
    expert_efficiency: 0.8183
    expert_layer_us: 0.8512
    expert_read_efficiency: 0.4273
  vllm11+blackwell:
    layer_us: 1.174
    sampler_passes: 1.965
  vllm11+blocks+ep+hopper:
    idle_expert_tokens: 1280
  vllm11+blocks+ep+throughput:
    idle_expert_tokens: 1280
  wide:
    dispatch_efficiency: 0.6745
    dispatch_us: 0.4288
    expert_efficiency: 1.032
    expert_imbalance: 1.005
    expert_layer_us: 0.8249
    link_efficiency: 0.9933
  widened:
    expert_efficiency: 0.1649
    expert_layer_us: 1.046
    expert_ramp_tokens: 0.4951
    expert_read_efficiency: 1.293
    weight_read_efficiency: 0.9904
expected_error_pct:
  measured: {ttft: 12, tpot: 6, e2e: 7, ttft_range: [0.746, 1.282], tpot_range: [0.902, 1.107]}
  near: {ttft: 12, tpot: 6, e2e: 7, ttft_range: [0.746, 1.34], tpot_range: [0.881, 1.107]}
  extrapolated: {ttft: 20, tpot: 10, e2e: 11, ttft_range: [0.683, 1.746], tpot_range: [0.867, 1.281]}
fleet_error_pct:
  measured: {ttft: 18, tpot: 7, e2e: 8, ttft_range: [0.764, 2.253], tpot_range: [0.891, 1.142]}
  near: {ttft: 18, tpot: 7, e2e: 8, ttft_range: [0.764, 2.476], tpot_range: [0.884, 1.142]}
  extrapolated: {ttft: 29, tpot: 14, e2e: 14, ttft_range: [0.652, 2.476], tpot_range: [0.864, 1.324]}
measured:
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: vllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: trtllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: vllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: trtllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: vllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: sglang
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    features: pools+dp+wide+nodes+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: sglang
    features: pools+dp+drafts+all_gather+prefill_all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    features: pools+dp+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: sglang
    features: pools+dp+drafts+all_gather+prefill_all_gather
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi300x
    generation: cdna3
    kernels: vllm
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
  - model: MiniMax-M2.5
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: vllm
  - model: MiniMax-M2.5-NVFP4
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    features: pools
  - model: MiniMax-M2.5
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-2-7b-hf
    shape: 32x4096 a32/32 m11008
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Mixtral-8x7B-v0.1
    shape: 32x4096 a32/8 m0 e2/8x14336
    kind: moe
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: CodeLlama-34b-Instruct-hf
    shape: 48x8192 a64/8 m22016
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
  - model: CodeLlama-34b-Instruct-hf
    shape: 48x8192 a64/8 m22016
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
  - model: Llama-4-Scout-17B-16E-Instruct-FP8-dynamic
    shape: 48x5120 a40/8 m0 e1/16x8192
    kind: moe
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Mistral-Nemo-Instruct-2407
    shape: 40x5120 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Qwen2.5-7B-Instruct
    shape: 28x3584 a28/4 m18944
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Yi-34B
    shape: 60x7168 a56/8 m20480
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-4090
    generation: gddr
    kernels: vllm
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
  - model: Qwen3-30B-A3B-Instruct-2507
    shape: 48x2048 a32/4 m0 e8/128x768
    kind: moe
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    features: dp+all_to_all
  - model: Qwen3-32B
    shape: 64x5120 a64/8 m25600
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: trtllm
    features: pools+dp+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: gb200
    generation: blackwell
    kernels: sglang
    features: pools+dp+wide+all_to_all+prefill_all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: gb200
    generation: blackwell
    kernels: trtllm
    features: pools+dp+wide+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: gb300
    generation: blackwell
    kernels: sglang
    features: pools+dp+wide+all_to_all+prefill_all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: gb300
    generation: blackwell
    kernels: trtllm
    features: pools+dp+wide+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: trtllm
    features: pools+dp+drafts+all_to_all+prefill_all_to_all+prefill_all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: gb200
    generation: blackwell
    kernels: sglang
    features: pools+dp+wide+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: gb200
    generation: blackwell
    kernels: trtllm
    features: pools+dp+wide+drafts+all_to_all+prefill_all_to_all
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: sglang
    features: pools+dp+wide+nodes+drafts+all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: trtllm
    features: pools+dp+wide+nodes+drafts+all_gather+prefill_all_gather
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    features: drafts
  - model: GLM-5-NVFP4
    shape: 78x6144 a64/64 m12288 e8/256x2048
    kind: moe+mla+sparse
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: sglang
  - model: GLM-5-FP8
    shape: 78x6144 a64/64 m12288 e8/256x2048
    kind: moe+mla+sparse
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: sglang
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: b200
    generation: blackwell
    kernels: trtllm
    features: dp+all_to_all+all_gather
  - model: MiniMax-M2.5-NVFP4
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: nvfp4
    gpu: gb200
    generation: blackwell
    kernels: vllm
    features: pools
  - model: MiniMax-M2.5-NVFP4
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: nvfp4
    gpu: gb300
    generation: blackwell
    kernels: vllm
    features: pools
  - model: Qwen3.5-397B-A17B
    shape: 60x4096 a32/2 m0 e10/512x1024
    kind: moe+linear
    weights: bf16
    gpu: b200
    generation: blackwell
    kernels: sglang
  - model: Qwen3.5-397B-A17B-NVFP4
    shape: 60x4096 a32/2 m0 e10/512x1024
    kind: moe+linear
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: sglang
  - model: Qwen3.5-397B-A17B
    shape: 60x4096 a32/2 m0 e10/512x1024
    kind: moe+linear
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: sglang
    features: drafts
