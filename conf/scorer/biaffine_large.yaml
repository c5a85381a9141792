# About the size of Dozat and Manning's network, for a GPU.
defaults:
  - biaffine
  - _self_

word_width: 200
tag_width: 100
layers: 3
units: 400
arc_rank: 512
label_rank: 128
part_rank: 96
dropout: 0.33
