# CPU memory and two disk tiers. BLIS gives a disk tier no capacity.
kv_offload:
  cpu_bytes_to_use: 2147483648
  secondary_tiers:
    - {type: fs, root_dir: nvme, direct_io: true, device_class: nvme_gen4}
    - {type: fs, root_dir: files, direct_io: true, device_class: nvme_gen3}
