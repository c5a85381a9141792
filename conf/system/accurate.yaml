# @package _global_
# From raw text to full CoNLL-U with a frozen XLM-R, whose one pass serves the tagger and the parser.
defaults:
  - override /tokens: predicted
  - override /tags: all
  - override /encoder: xlmr
  - override /decoder: mst
  - override /scorer: biaffine
  - override /learner: neural
