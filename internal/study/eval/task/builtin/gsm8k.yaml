task: gsm8k
dataset_path: openai/gsm8k
dataset_name: main
test_split: test
fewshot_split: train
num_fewshot: 5
doc_to_text: "Question: {{question}}\nAnswer:"
doc_to_target: answer
generation_kwargs: {until: ["Question:", "</s>", "<|im_end|>"], temperature: 0}
filter_list:
  - name: strict-match
    filter: [{function: regex, regex_pattern: '#### (-?[0-9.,]+)'}]
  - name: flexible-extract
    filter: [{function: regex, regex_pattern: '(-?[$0-9.,]{2,})|(-?[0-9]+)', group_select: -1}]
metric_list:
  - {metric: exact_match, ignore_case: true, regexes_to_ignore: [',', '\$', '(?s).*#### ', '\.$']}
metadata: {version: 3.0}
