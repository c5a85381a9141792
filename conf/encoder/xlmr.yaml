# XLM-R base, for 100 languages (Conneau et al. 2020).
defaults:
  - pretrained
  - _self_

name: FacebookAI/xlm-roberta-base
