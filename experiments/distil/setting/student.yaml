# @package _global_
tritraining:
  text: null
