# @package _global_
# Which of the network's layers should feed the perceptron? With log_p alone it is the plain beam.
defaults:
  - override /decoder: arc_standard
  - override /learner: neural_perceptron

# Without log_p it starts from nothing, and needs longer.
decoder:
  update: max_violation
learner:
  perceptron:
    epochs: 3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scorer.phi: "[log_p],[p],[h2],[h1,h2,p],[h1,h2,p,log_p]"
      seed: 1,2,3
