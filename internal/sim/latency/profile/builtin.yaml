# Written by tools/fit; docs/accuracy.md credits the measurements.
format: 2
terms:
  activation_passes: 25.35
  all_reduce_knee: 1.37
  all_reduce_us: 3.59
  arithmetic_power: 5.153
  attention_efficiency: 0.5339
  burst_stall_ms: 15.17
  busy_power: 0.2158
  cold_start_ms: 26.71
  dispatch_efficiency: 0.5338
  dispatch_us: 11.04
  draft_diversity: 0.6875
  draft_layers: 1.558
  draft_request_us: 6.041
  draft_reread_share: 0.2498
  draft_us: 245.4
  expert_choice_growth: 0.2624
  expert_doubling_us: 1.135
  expert_efficiency: 0.6713
  expert_imbalance: 1.233
  expert_launch_us: 293.2
  expert_layer_us: 33.79
  expert_ramp_tokens: 21.32
  expert_read_efficiency: 0.8474
  expert_skew: 0.8842
  front_end_token_us: 3.082
  front_end_us: 6631
  gather_passes: 1.902
  host_request_us: 16.41
  host_step_us: 327.3
  idle_power: 0.16
  kv_read_efficiency: 0.8401
  latent_decode_efficiency: 0.616
  latent_layer_us: 16.93
  latent_passes: 4.186
  latent_prefill_efficiency: 0.8157
  latent_read_efficiency: 0.5956
  launch_us: 253.4
  layer_us: 13.86
  link_efficiency: 0.8075
  matmul_efficiency: 0.8634
  matmul_picojoules: 0.204
  matmul_ramp_tokens: 30.91
  memory_power: 1.31
  mesh_penalty: 0.6988
  mixer_launch_us: 515.5
  narrow_kv_speedup: 0.7201
  narrow_speedup: 0.8384
  network_efficiency: 0.8903
  network_hop_us: 15.44
  network_reduce_efficiency: 0.5912
  network_us: 10.24
  overlap_loss: 0.4291
  quantize_us: 6.469
  rank_sync_us: 485
  rebalanced_share: 0.4004
  recurrent_layer_us: 24.67
  routed_passes: 7.325
  sampler_passes: 16.87
  scan_efficiency: 0.0262
  shared_expert_us: 12.65
  sparse_efficiency: 0.3536
  sparse_layer_us: 80.6
  step_us: 266.2
  stream_chunk_us: 25
  weight_read_efficiency: 0.8182
adjustments:
  8bit:
    expert_efficiency: 1.302
    expert_layer_us: 1.334
    expert_ramp_tokens: 0.5147
    expert_read_efficiency: 0.9472
    matmul_efficiency: 0.7719
    narrow_speedup: 0.9934
    quantize_us: 0.8222
    routed_passes: 0.6773
  all_to_all:
    expert_efficiency: 3.053
    expert_ramp_tokens: 0.8935
    routed_passes: 0.7062
  all_to_all+blocks:
    expert_efficiency: 5.297
    expert_ramp_tokens: 0.8296
    routed_passes: 0.4301
  amd:
    activation_passes: 1.107
    all_reduce_us: 1.163
    attention_efficiency: 0.5457
    cold_start_ms: 1.945
    dispatch_efficiency: 0.8146
    dispatch_us: 3.661
    expert_efficiency: 1.233
    expert_launch_us: 1.33
    expert_layer_us: 1.139
    expert_read_efficiency: 1.179
    front_end_token_us: 1.357
    front_end_us: 0.8639
    gather_passes: 1.107
    kv_read_efficiency: 0.1886
    latent_decode_efficiency: 0.4403
    latent_layer_us: 1.275
    latent_passes: 1.107
    latent_prefill_efficiency: 0.608
    latent_read_efficiency: 0.5837
    launch_us: 1.456
    layer_us: 1.186
    link_efficiency: 1.197
    matmul_efficiency: 0.2707
    mixer_launch_us: 0.8769
    narrow_kv_speedup: 0.945
    quantize_us: 1.149
    recurrent_layer_us: 1.149
    routed_passes: 1.107
    shared_expert_us: 1.149
    sparse_layer_us: 1.149
    weight_read_efficiency: 0.7
  amd+8bit:
    expert_efficiency: 0.9765
    expert_layer_us: 0.9739
    quantize_us: 1.021
  amd+early+sglang:
    burst_stall_ms: 0.1786
    expert_efficiency: 1.716
    expert_launch_us: 0.6834
    expert_layer_us: 1.606
    latent_layer_us: 1.413
    launch_us: 0.6834
    layer_us: 1.606
    mixer_launch_us: 0.6834
    quantize_us: 1.606
    recurrent_layer_us: 1.606
    shared_expert_us: 1.606
    sparse_layer_us: 1.606
  amd+fp4:
    cold_start_ms: 10.17
    expert_efficiency: 1.054
    expert_layer_us: 0.8778
    quantize_us: 1.105
    weight_read_efficiency: 0.7743
  amd+recent:
    expert_efficiency: 0.8041
    expert_launch_us: 0.9047
    expert_layer_us: 1.118
    latent_layer_us: 0.9512
    launch_us: 0.9047
    layer_us: 1.118
    mixer_launch_us: 0.9047
    quantize_us: 1.118
    recurrent_layer_us: 1.118
    shared_expert_us: 1.118
    sparse_layer_us: 1.118
  amd+sglang:
    burst_stall_ms: 4.57
    expert_efficiency: 0.3702
    expert_launch_us: 0.8893
    expert_layer_us: 0.9722
    latent_layer_us: 2.61
    launch_us: 0.8893
    layer_us: 0.9722
    mixer_launch_us: 0.8893
    quantize_us: 0.9722
    recurrent_layer_us: 0.9722
    shared_expert_us: 0.9722
    sparse_layer_us: 0.9722
  amd+sglang+blocks:
    burst_stall_ms: 2.254
  amd+vllm:
    expert_efficiency: 1.886
    expert_ramp_tokens: 2.38
  amd+widened:
    cold_start_ms: 28.02
    expert_efficiency: 1.024
    expert_layer_us: 1.16
  ampere:
    activation_passes: 1.021
    all_reduce_us: 0.9971
    attention_efficiency: 1.018
    expert_efficiency: 1.123
    expert_launch_us: 1.001
    expert_layer_us: 1.06
    expert_ramp_tokens: 0.6367
    expert_read_efficiency: 0.9889
    kv_read_efficiency: 0.4119
    latent_decode_efficiency: 0.3625
    latent_layer_us: 1.06
    latent_passes: 0.7998
    latent_prefill_efficiency: 0.5806
    latent_read_efficiency: 0.2426
    launch_us: 1.001
    layer_us: 1.088
    link_efficiency: 0.9834
    matmul_efficiency: 1.122
    matmul_picojoules: 1.196
    matmul_ramp_tokens: 1.243
    mixer_launch_us: 1.001
    quantize_us: 1.06
    recurrent_layer_us: 1.06
    shared_expert_us: 1.06
    sparse_layer_us: 1.06
    weight_read_efficiency: 0.8708
  b200:
    expert_read_efficiency: 1.026
    kv_read_efficiency: 1.009
    latent_read_efficiency: 1.006
    matmul_efficiency: 1.015
    weight_read_efficiency: 0.991
  b300:
    attention_efficiency: 1.081
    expert_read_efficiency: 0.9595
    kv_read_efficiency: 1.011
    latent_decode_efficiency: 1.01
    latent_prefill_efficiency: 1.245
    latent_read_efficiency: 1.002
    matmul_efficiency: 1.089
    weight_read_efficiency: 0.978
  b300+fp4:
    expert_efficiency: 1.033
    narrow_speedup: 0.5841
  blackwell:
    activation_passes: 1.298
    all_reduce_us: 1.273
    arithmetic_power: 1.072
    attention_efficiency: 0.9267
    busy_power: 0.7264
    dispatch_efficiency: 0.6794
    dispatch_us: 1.235
    expert_efficiency: 0.4919
    expert_launch_us: 1.241
    expert_layer_us: 0.9118
    expert_ramp_tokens: 2.058
    expert_read_efficiency: 0.8757
    kv_read_efficiency: 1.479
    latent_decode_efficiency: 3.584
    latent_layer_us: 0.5778
    latent_passes: 1.469
    latent_prefill_efficiency: 1.276
    latent_read_efficiency: 1.084
    launch_us: 1.241
    layer_us: 0.8437
    link_efficiency: 0.9001
    matmul_efficiency: 0.9797
    matmul_picojoules: 0.3827
    matmul_ramp_tokens: 1.26
    memory_power: 1.424
    mixer_launch_us: 1.241
    narrow_kv_speedup: 2.078
    quantize_us: 0.8659
    recurrent_layer_us: 0.8659
    shared_expert_us: 0.8659
    sparse_layer_us: 0.8659
    weight_read_efficiency: 0.8767
  blackwell+8bit:
    expert_efficiency: 1.015
    expert_layer_us: 1.03
    quantize_us: 0.7027
  blackwell+fp4:
    expert_efficiency: 0.989
    expert_layer_us: 0.9344
    quantize_us: 1.018
    weight_read_efficiency: 0.9025
  blackwell+sglang:
    cold_start_ms: 1.399
  blocks:
    burst_stall_ms: 7.286
    draft_layers: 1.403
    draft_request_us: 1.403
    draft_us: 1.403
    expert_efficiency: 0.3377
    expert_layer_us: 0.9869
    expert_ramp_tokens: 0.4108
    expert_read_efficiency: 1.361
    matmul_efficiency: 0.7153
    narrow_speedup: 0.4988
    quantize_us: 0.934
    routed_passes: 0.6606
  cdna3:
    activation_passes: 1.037
    attention_efficiency: 1.023
    expert_efficiency: 0.8859
    expert_launch_us: 1.327
    expert_layer_us: 0.9599
    expert_read_efficiency: 1.006
    kv_read_efficiency: 1.049
    latent_layer_us: 1.453
    latent_read_efficiency: 0.982
    launch_us: 1.327
    layer_us: 0.9251
    link_efficiency: 0.8991
    matmul_efficiency: 0.8726
    matmul_ramp_tokens: 1.043
    mixer_launch_us: 1.327
    narrow_kv_speedup: 0.9106
    quantize_us: 0.947
    recurrent_layer_us: 0.947
    shared_expert_us: 0.947
    sparse_layer_us: 0.947
    weight_read_efficiency: 0.9568
  cdna3+early+sglang:
    latent_layer_us: 0.2966
  cdna3+recent:
    latent_layer_us: 0.6166
  cdna3+sglang:
    latent_layer_us: 3.281
  cdna4:
    activation_passes: 0.9042
    attention_efficiency: 0.9974
    expert_efficiency: 1.225
    expert_launch_us: 0.8447
    expert_layer_us: 1.047
    expert_read_efficiency: 1.009
    kv_read_efficiency: 0.7927
    latent_layer_us: 0.8056
    latent_read_efficiency: 1.092
    launch_us: 0.8447
    layer_us: 1.111
    link_efficiency: 1.248
    matmul_efficiency: 0.9014
    matmul_ramp_tokens: 0.8976
    mixer_launch_us: 0.8447
    narrow_kv_speedup: 1.038
    quantize_us: 1.064
    recurrent_layer_us: 1.064
    shared_expert_us: 1.064
    sparse_layer_us: 1.064
    weight_read_efficiency: 0.9824
  decode:
    activation_passes: 0.805
    expert_efficiency: 1.431
    expert_imbalance: 0.956
    expert_layer_us: 0.9797
    latent_layer_us: 0.9797
    layer_us: 0.9797
    quantize_us: 0.9797
    recurrent_layer_us: 0.9797
    routed_passes: 0.6152
    shared_expert_us: 0.9797
    sparse_layer_us: 0.9797
  dp:
    dispatch_efficiency: 0.9695
    dispatch_us: 1.152
    draft_layers: 0.5446
    draft_request_us: 0.5446
    draft_us: 0.5446
    expert_efficiency: 1.056
    expert_imbalance: 1.037
    expert_layer_us: 1.51
    link_efficiency: 1.003
    matmul_efficiency: 0.5289
  dp+amd:
    dispatch_efficiency: 0.963
    dispatch_us: 1.231
    expert_efficiency: 0.9338
    expert_layer_us: 1.012
    latent_decode_efficiency: 0.8241
    rank_sync_us: 1.023
  dp+sglang:
    dispatch_efficiency: 0.9904
    dispatch_us: 0.9821
    expert_efficiency: 1.153
    expert_layer_us: 1.164
    latent_decode_efficiency: 0.8563
    rank_sync_us: 1.306
  dp+trtllm:
    dispatch_efficiency: 0.9239
    dispatch_us: 1.172
    expert_efficiency: 0.916
    expert_layer_us: 1.058
    latent_decode_efficiency: 1.017
    rank_sync_us: 0.7727
  early:
    latent_layer_us: 1.07
  early+sglang:
    activation_passes: 1.402
    burst_stall_ms: 0.1952
    expert_efficiency: 0.8866
    expert_launch_us: 0.9399
    expert_layer_us: 1.228
    gather_passes: 1.402
    latent_layer_us: 1.142
    latent_passes: 1.402
    launch_us: 0.9399
    layer_us: 1.117
    matmul_efficiency: 0.8685
    mixer_launch_us: 0.9399
    quantize_us: 1.511
    recurrent_layer_us: 1.117
    routed_passes: 1.402
    shared_expert_us: 1.117
    sparse_layer_us: 1.117
  early+trtllm:
    activation_passes: 0.998
    expert_efficiency: 1.022
    expert_launch_us: 0.9621
    expert_layer_us: 1.396
    gather_passes: 0.998
    latent_layer_us: 1.347
    latent_passes: 0.998
    launch_us: 0.9621
    layer_us: 1.175
    matmul_efficiency: 0.8441
    mixer_launch_us: 0.9621
    quantize_us: 1.797
    recurrent_layer_us: 1.175
    routed_passes: 0.998
    shared_expert_us: 1.175
    sparse_layer_us: 1.175
  early+vllm:
    expert_efficiency: 0.9335
    expert_launch_us: 1.26
    expert_layer_us: 1.125
    latent_layer_us: 0.9197
    launch_us: 1.26
    layer_us: 1.037
    mixer_launch_us: 1.26
    quantize_us: 1.099
    recurrent_layer_us: 1.037
    shared_expert_us: 1.037
    sparse_layer_us: 1.037
    step_us: 0.9626
  early+vllm+amd:
    expert_layer_us: 1.238
    layer_us: 1.064
  early+vllm+blackwell:
    expert_layer_us: 0.9457
    layer_us: 0.9805
  early+vllm+hopper:
    expert_layer_us: 1.424
    layer_us: 0.9563
  ep:
    expert_doubling_us: 0.7858
    expert_efficiency: 0.9039
    expert_layer_us: 0.9585
    expert_read_efficiency: 0.8899
    matmul_efficiency: 0.7691
  fp4:
    expert_efficiency: 2.078
    expert_layer_us: 0.9045
    expert_ramp_tokens: 1.251
    expert_read_efficiency: 2.913
    narrow_speedup: 1.113
    quantize_us: 1.054
    weight_read_efficiency: 0.6988
  gather:
    expert_efficiency: 1.155
    expert_imbalance: 0.9815
    expert_layer_us: 1.077
    gather_passes: 2.345
    link_efficiency: 1.003
  gather+nodes:
    network_hop_us: 0.777
    network_reduce_efficiency: 0.9233
  gb200:
    expert_read_efficiency: 0.991
    kv_read_efficiency: 1.004
    latent_read_efficiency: 0.9997
    matmul_efficiency: 0.7601
    weight_read_efficiency: 0.9856
  gb300:
    attention_efficiency: 1.272
    expert_layer_us: 0.9929
    expert_read_efficiency: 0.9594
    kv_read_efficiency: 1.184
    latent_decode_efficiency: 1.192
    latent_layer_us: 0.9929
    latent_prefill_efficiency: 1.381
    latent_read_efficiency: 1.176
    layer_us: 0.9929
    matmul_efficiency: 0.9808
    quantize_us: 0.9929
    recurrent_layer_us: 0.9929
    shared_expert_us: 0.9929
    sparse_layer_us: 0.9929
    weight_read_efficiency: 0.9816
  gb300+fp4:
    expert_efficiency: 1.024
    narrow_speedup: 0.5396
  gddr:
    activation_passes: 0.9882
    all_reduce_us: 0.9587
    attention_efficiency: 0.7455
    expert_efficiency: 1.684
    expert_launch_us: 0.9891
    expert_layer_us: 0.977
    expert_ramp_tokens: 0.8842
    expert_read_efficiency: 1.13
    kv_read_efficiency: 1.787
    latent_decode_efficiency: 0.4067
    latent_layer_us: 1.249
    latent_passes: 0.7476
    latent_prefill_efficiency: 1.024
    latent_read_efficiency: 0.8202
    launch_us: 0.9891
    layer_us: 0.984
    link_efficiency: 0.69
    matmul_efficiency: 1.412
    matmul_picojoules: 1.011
    matmul_ramp_tokens: 0.9184
    mixer_launch_us: 0.9891
    narrow_kv_speedup: 2.122
    quantize_us: 0.9861
    recurrent_layer_us: 0.9861
    shared_expert_us: 0.9861
    sparse_layer_us: 0.9861
    weight_read_efficiency: 1.079
  h100:
    expert_read_efficiency: 1.001
    kv_read_efficiency: 1.036
    latent_read_efficiency: 1.049
    matmul_efficiency: 0.9715
    weight_read_efficiency: 1.055
  h200:
    expert_read_efficiency: 0.9928
    kv_read_efficiency: 0.9544
    latent_read_efficiency: 0.9793
    matmul_efficiency: 0.9719
    weight_read_efficiency: 1.038
  hopper:
    activation_passes: 0.8457
    all_reduce_us: 0.7719
    arithmetic_power: 0.8979
    attention_efficiency: 1.035
    busy_power: 1.411
    dispatch_efficiency: 1.332
    dispatch_us: 0.789
    expert_efficiency: 1.12
    expert_launch_us: 0.6835
    expert_layer_us: 1.007
    expert_ramp_tokens: 1.058
    expert_read_efficiency: 0.997
    kv_read_efficiency: 1.061
    latent_decode_efficiency: 1.399
    latent_layer_us: 1.045
    latent_passes: 1.1
    latent_prefill_efficiency: 1.465
    latent_read_efficiency: 2.392
    launch_us: 0.6835
    layer_us: 1.006
    link_efficiency: 1.895
    matmul_efficiency: 0.6833
    matmul_picojoules: 0.2986
    matmul_ramp_tokens: 0.7215
    memory_power: 0.7032
    mixer_launch_us: 0.6835
    narrow_kv_speedup: 0.5001
    quantize_us: 1.03
    recurrent_layer_us: 1.03
    shared_expert_us: 1.03
    sparse_layer_us: 1.03
    weight_read_efficiency: 1.26
  hopper+8bit:
    expert_efficiency: 0.9703
    expert_layer_us: 1.216
    quantize_us: 1.146
  hopper+widened:
    expert_efficiency: 1.09
    expert_layer_us: 1.064
  kv8:
    attention_efficiency: 1.261
    latent_decode_efficiency: 0.5562
    latent_prefill_efficiency: 1.425
    latent_read_efficiency: 0.5855
  low_latency:
    expert_efficiency: 0.7744
    expert_imbalance: 3.973
    expert_layer_us: 0.9603
    expert_ramp_tokens: 0.8914
    routed_passes: 0.8802
  low_latency+blocks:
    expert_efficiency: 0.7121
    expert_layer_us: 1.242
    expert_ramp_tokens: 1.107
    routed_passes: 1.096
  nodes:
    all_reduce_knee: 2.545
    rank_sync_us: 0.6436
  nvidia+vllm:
    latent_layer_us: 2.353
    latent_passes: 1.757
  pcie:
    all_reduce_us: 3.032
    link_efficiency: 0.1329
  pools:
    front_end_token_us: 1.165
    front_end_us: 1.607
  pools+sglang:
    front_end_token_us: 0.9659
    front_end_us: 0.7113
  pools+trtllm:
    front_end_token_us: 1.021
    front_end_us: 2.028
  prefill:
    activation_passes: 0.8241
    expert_efficiency: 0.9854
    expert_imbalance: 1.073
    expert_launch_us: 1.133
    launch_us: 1.133
    mixer_launch_us: 1.133
    routed_passes: 0.6609
  prefill+gather:
    activation_passes: 1.094
    expert_efficiency: 1.287
    expert_imbalance: 1.014
    expert_launch_us: 1.07
    launch_us: 1.07
    mixer_launch_us: 1.07
    routed_passes: 1.223
  prefill+low_latency+blocks:
    expert_efficiency: 1.139
  quantized:
    busy_power: 2.14
  rack:
    activation_passes: 0.9575
    all_reduce_us: 1.136
    attention_efficiency: 1.127
    dispatch_efficiency: 1.661
    expert_launch_us: 0.9266
    expert_layer_us: 1.025
    gather_passes: 0.9575
    kv_read_efficiency: 1.127
    latent_decode_efficiency: 1.127
    latent_layer_us: 1.025
    latent_passes: 0.9575
    latent_prefill_efficiency: 1.127
    latent_read_efficiency: 1.127
    launch_us: 0.9266
    layer_us: 1.025
    mixer_launch_us: 0.9266
    quantize_us: 1.025
    recurrent_layer_us: 1.025
    routed_passes: 0.9575
    shared_expert_us: 1.025
    sparse_layer_us: 1.025
  recent:
    latent_layer_us: 0.6663
  recent+sglang:
    activation_passes: 0.5904
    draft_layers: 0.7605
    draft_request_us: 0.7605
    draft_us: 0.7605
    expert_efficiency: 0.9656
    expert_launch_us: 1.159
    expert_layer_us: 0.9991
    gather_passes: 0.5904
    latent_layer_us: 0.8689
    latent_passes: 0.5904
    launch_us: 1.159
    layer_us: 0.978
    matmul_efficiency: 1.581
    mixer_launch_us: 1.159
    quantize_us: 0.9288
    recurrent_layer_us: 0.978
    routed_passes: 0.5904
    shared_expert_us: 0.978
    sparse_layer_us: 0.978
  recent+vllm:
    expert_efficiency: 1.113
    expert_launch_us: 0.9075
    expert_layer_us: 0.9634
    latent_layer_us: 0.9909
    launch_us: 0.9075
    layer_us: 0.9909
    mixer_launch_us: 0.9075
    quantize_us: 0.9413
    recurrent_layer_us: 0.9909
    shared_expert_us: 0.9909
    sparse_layer_us: 0.9909
  sglang:
    activation_passes: 1.026
    all_reduce_knee: 1.095
    all_reduce_us: 1.006
    attention_efficiency: 1.009
    burst_stall_ms: 1.927
    cold_start_ms: 1.27
    dispatch_efficiency: 0.8333
    dispatch_us: 1.156
    draft_layers: 1.744
    draft_request_us: 3.002
    draft_us: 1.58
    expert_efficiency: 0.7949
    expert_launch_us: 1.444
    expert_layer_us: 0.9132
    front_end_token_us: 1.309
    front_end_us: 0.8573
    gather_passes: 1.022
    kv_read_efficiency: 0.9671
    latent_layer_us: 0.9614
    latent_passes: 0.9899
    launch_us: 1.421
    layer_us: 0.9133
    matmul_efficiency: 0.8979
    mixer_launch_us: 1.395
    quantize_us: 0.6462
    rank_sync_us: 1.687
    recurrent_layer_us: 0.9373
    routed_passes: 0.9878
    sampler_passes: 1.265
    shared_expert_us: 0.9373
    sparse_layer_us: 0.9373
    stream_chunk_us: 0.2
  sglang+blocks:
    expert_efficiency: 0.7245
    expert_layer_us: 0.988
    expert_ramp_tokens: 0.7124
    quantize_us: 1
  sglang+decode:
    all_reduce_knee: 2.122
  sglang+gather:
    gather_passes: 2.28
  sglang+prefill:
    expert_launch_us: 1.443
    launch_us: 1.443
    mixer_launch_us: 1.443
  throughput:
    expert_efficiency: 0.997
    expert_layer_us: 1.17
    expert_ramp_tokens: 0.9217
    routed_passes: 1.047
  throughput+blocks:
    expert_efficiency: 1.108
    expert_layer_us: 1.019
    expert_ramp_tokens: 0.9832
    routed_passes: 1.018
  trtllm:
    activation_passes: 0.835
    all_reduce_knee: 1.144
    all_reduce_us: 0.7379
    attention_efficiency: 0.9577
    burst_stall_ms: 4.891
    cold_start_ms: 0.5948
    dispatch_efficiency: 1.17
    dispatch_us: 0.8549
    draft_layers: 0.8985
    draft_request_us: 0.9835
    draft_us: 0.7455
    expert_efficiency: 1.169
    expert_launch_us: 0.8406
    expert_layer_us: 0.9017
    front_end_token_us: 0.7729
    front_end_us: 1.48
    gather_passes: 0.8454
    host_request_us: 1.002
    kv_read_efficiency: 1.017
    latent_layer_us: 0.8642
    latent_passes: 0.7716
    launch_us: 0.7395
    layer_us: 0.8843
    matmul_efficiency: 0.9111
    mixer_launch_us: 0.9652
    quantize_us: 0.8965
    rank_sync_us: 0.6033
    recurrent_layer_us: 0.8956
    routed_passes: 0.7862
    sampler_passes: 1.651
    shared_expert_us: 0.8956
    sparse_layer_us: 0.8956
    stream_chunk_us: 0.2
  trtllm+blocks:
    expert_efficiency: 1.164
    expert_layer_us: 1.072
    expert_ramp_tokens: 0.8506
    quantize_us: 1.003
  trtllm+throughput+blocks:
    expert_efficiency: 0.3824
    expert_layer_us: 1.401
    expert_ramp_tokens: 0.9582
    gather_passes: 1.159
    routed_passes: 1.274
  ultra:
    attention_efficiency: 1.591
    expert_layer_us: 0.9929
    kv_read_efficiency: 1.591
    latent_decode_efficiency: 1.591
    latent_layer_us: 0.9929
    latent_prefill_efficiency: 1.591
    latent_read_efficiency: 1.591
    layer_us: 0.9929
    quantize_us: 0.9929
    recurrent_layer_us: 0.9929
    shared_expert_us: 0.9929
    sparse_layer_us: 0.9929
  vllm:
    activation_passes: 1.306
    all_reduce_knee: 0.8594
    all_reduce_us: 1.311
    attention_efficiency: 1.033
    draft_layers: 0.9267
    draft_request_us: 0.7998
    draft_us: 1.072
    expert_efficiency: 1.085
    expert_launch_us: 0.6895
    expert_layer_us: 1.208
    front_end_token_us: 1.007
    front_end_us: 0.9029
    gather_passes: 1.248
    kv_read_efficiency: 1.012
    latent_layer_us: 1.049
    latent_passes: 1.199
    launch_us: 0.8256
    layer_us: 1.19
    matmul_efficiency: 1.16
    mixer_launch_us: 0.5777
    quantize_us: 1.348
    rank_sync_us: 0.9429
    recurrent_layer_us: 1.155
    routed_passes: 1.404
    shared_expert_us: 1.155
    sparse_layer_us: 1.155
  vllm+blackwell:
    activation_passes: 1.135
    expert_launch_us: 0.9455
    gather_passes: 1.135
    latent_passes: 1.135
    launch_us: 0.9455
    mixer_launch_us: 0.9455
    routed_passes: 1.135
  vllm+blackwell+8bit:
    narrow_speedup: 0.145
  vllm+blocks:
    expert_efficiency: 1.143
    expert_layer_us: 0.937
    expert_ramp_tokens: 1.277
    narrow_speedup: 0.956
    quantize_us: 0.967
  vllm+ep:
    expert_doubling_us: 0.7973
    expert_efficiency: 0.7767
    expert_layer_us: 0.9555
    expert_read_efficiency: 1.01
  vllm+kv8:
    latent_layer_us: 1.005
  vllm+low_latency:
    expert_efficiency: 1.202
    expert_layer_us: 1.129
    expert_ramp_tokens: 0.9141
    routed_passes: 1.031
  vllm11:
    activation_passes: 0.8862
    expert_efficiency: 0.7421
    expert_layer_us: 1.01
    expert_read_efficiency: 0.7486
    expert_skew: 1.271
    gather_passes: 0.8862
    host_request_us: 1.724
    host_step_us: 0.9002
    latent_layer_us: 1.126
    latent_passes: 0.8862
    layer_us: 1.188
    matmul_efficiency: 0.8959
    quantize_us: 1.126
    recurrent_layer_us: 1.126
    routed_passes: 0.8862
    sampler_passes: 1.387
    shared_expert_us: 1.126
    sparse_layer_us: 1.126
  vllm11+blackwell:
    host_request_us: 1.082
    host_step_us: 1.532
    layer_us: 1.114
    sampler_passes: 0.7772
  vllm11+ep:
    expert_efficiency: 0.725
    expert_layer_us: 1.29
    expert_read_efficiency: 0.6085
  wide:
    dispatch_efficiency: 0.7517
    dispatch_us: 0.4564
    expert_efficiency: 0.9832
    expert_imbalance: 1.007
    expert_layer_us: 0.8177
    link_efficiency: 0.9817
  widened:
    expert_efficiency: 0.1622
    expert_layer_us: 1.054
    expert_ramp_tokens: 0.4955
    expert_read_efficiency: 1.339
    weight_read_efficiency: 0.99
expected_error_pct:
  measured: {ttft: 12, tpot: 7, e2e: 8, ttft_range: [0.729, 1.301], tpot_range: [0.866, 1.111]}
  near: {ttft: 12, tpot: 7, e2e: 8, ttft_range: [0.729, 1.358], tpot_range: [0.841, 1.111]}
  extrapolated: {ttft: 18, tpot: 9, e2e: 10, ttft_range: [0.713, 1.67], tpot_range: [0.841, 1.266]}
fleet_error_pct:
  measured: {ttft: 20, tpot: 8, e2e: 9, ttft_range: [0.711, 2.191], tpot_range: [0.88, 1.159]}
  near: {ttft: 21, tpot: 8, e2e: 9, ttft_range: [0.711, 2.398], tpot_range: [0.879, 1.159]}
  extrapolated: {ttft: 28, tpot: 15, e2e: 15, ttft_range: [0.708, 2.398], tpot_range: [0.865, 1.379]}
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
    features: pools+dp+drafts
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
    features: pools+dp+drafts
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
    features: pools+dp+wide+all_to_all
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
    features: pools+dp+wide+all_to_all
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
    features: pools+dp+drafts+all_to_all+prefill_all_to_all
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
    features: pools+dp+wide+nodes+drafts
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: trtllm
    features: pools+dp+wide+nodes+drafts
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
    features: dp+all_to_all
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
