# Multilingual BERT, for 104 languages (Devlin et al. 2019).
defaults:
  - pretrained
  - _self_

name: google-bert/bert-base-multilingual-cased
