# The choices are two openings of the sentence, and its ending is scored after each.
task: winogrande
dataset_path: allenai/winogrande
dataset_name: winogrande_xl
validation_split: validation
training_split: train
output_type: multiple_choice
doc_to_text: "{{answer | int - 1}}"
doc_to_choice: "{% set opening = sentence.split('_')[0] %}{{[opening ~ option1, opening ~ option2]}}"
doc_to_target: "{{sentence.split('_', 1)[1] | trim}}"
metric_list: [{metric: acc}]
metadata: {version: 1.0}
