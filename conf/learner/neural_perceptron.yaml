# The settings of `neural` are the network's. It is then frozen, and feeds this perceptron.
defaults:
  - neural
  - _self_

_target_: arclab.learners.NeuralPerceptron
perceptron:
  _target_: arclab.learners.Perceptron
  epochs: 2
  average: true
  rate: 0.003
  augment: 5.0
