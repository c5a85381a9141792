# @package _global_
learner:
  recency: 0
