# @package _global_
learner:
  recency: 3
