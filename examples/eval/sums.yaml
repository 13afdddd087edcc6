# A task of your own, in lm-evaluation-harness's format:
#   loadline eval --url localhost:8000 --task examples/eval/sums.yaml
task: sums
dataset_path: json
dataset_kwargs:
  data_files: {test: sums.jsonl}
test_split: test
num_fewshot: 2
doc_to_text: "Q: {{question}}\nA:"
doc_to_target: answer
generation_kwargs: {until: ["Q:"], max_gen_toks: 128}
metric_list:
  - metric: numeric_match
