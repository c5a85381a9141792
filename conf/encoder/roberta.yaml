# RoBERTa base, for English (Liu et al. 2019).
defaults:
  - pretrained
  - _self_

name: FacebookAI/roberta-base
