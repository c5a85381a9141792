# @package _global_
# Chen and Manning 2014: a greedy parser with one hidden layer.
defaults:
  - override /decoder: arc_standard
  - override /scorer: chen_manning
  - override /learner: neural

decoder:
  beam: 1
