task: arc_challenge
dataset_name: ARC-Challenge
include: arc_easy.yaml
