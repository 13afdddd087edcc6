# Interactive chat.
input: 256
output: 256
