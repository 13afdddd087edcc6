task: triviaqa
dataset_path: mandarjoshi/trivia_qa
dataset_name: rc.nocontext
validation_split: validation
training_split: train
doc_to_text: "Question: {{question}}?\nAnswer:"
doc_to_target: "{{answer['aliases']}}"
generation_kwargs: {until: ["\n", ".", ","], temperature: 0}
filter_list: [{name: remove_whitespace, filter: [{function: remove_whitespace}]}]
metric_list: [{metric: exact_match, ignore_case: true, ignore_punctuation: true}]
metadata: {version: 3.0}
