# Any BERT, RoBERTa or XLM-R checkpoint, beside the embeddings and under the LSTM.
defaults:
  - bilstm
  - _self_

_target_: arclab.encoders.Pretrained
units: 200 # of the LSTM
input_dropout: 0.3
name: ??? # on Hugging Face, or a folder
revision: null # a branch or a commit; a model remembers the commit
mix: null # the transformer's layers to average; by default [4,6,8] of 12
precision: auto # or float32, bfloat16, int8
tune: false # whether to train the transformer too
tuned_layers: 4 # how many of the top layers in use
rate: 1.0e-4 # theirs, at its peak
warm_up: 0.1 # the share of training over which it rises
