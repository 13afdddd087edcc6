# Each subject in the data becomes a task of its own, with examples from that subject.
task: mmlu
dataset_path: cais/mmlu
dataset_name: all
test_split: test
fewshot_config: {split: dev, sampler: first_n}
output_type: multiple_choice
description: "The following are multiple choice questions (with answers) about {{subject | replace('_', ' ')}}.\n\n"
doc_to_text: "{{question | trim}}\n{% for letter in 'ABCD' %}{{letter}}. {{choices[loop.index0]}}\n{% endfor %}Answer:"
doc_to_choice: [A, B, C, D]
doc_to_target: answer
metric_list: [{metric: acc}]
metadata: {version: 1.0}
