# @package _global_
learner:
  average: false
  recency: 0
