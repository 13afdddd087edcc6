task: hellaswag
dataset_path: Rowan/hellaswag
validation_split: validation
training_split: train
output_type: multiple_choice
# The rows from WikiHow hold markers in brackets, which are taken out.
doc_to_text: >-
  {{ (activity_label ~ ': ' ~ ctx_a ~ ' ' ~ ctx_b.capitalize())
  | trim | replace(' [title]', '. ') | regex_replace('\\[.*?\\]', '') | replace('  ', ' ') }}
doc_to_choice: >-
  {{ endings | map('trim') | map('replace', ' [title]', '. ')
  | map('regex_replace', '\\[.*?\\]', '') | map('replace', '  ', ' ') | list }}
doc_to_target: "{{label}}"
metadata: {version: 1.0}
