# @package _global_
tritraining:
  text: unused
  first: [decoder=mst, learner=neural, encoder=xlmr]
  second: [decoder=arc_standard, learner=neural, encoder=xlmr]
