# @package _global_
# What does each encoder remove, and do siblings, grandparents and the CRF still help on top of one?
# The settings are no grid, and each is a file in encoder/setting/.
defaults:
  - override /tags: predicted

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/encoder/setting: xlmr,bilstm,minilm,mbert,xlmr_siblings,xlmr_grandparents,xlmr_crf
      seed: 1,2,3
