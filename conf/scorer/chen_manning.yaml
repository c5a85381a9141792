# The network of Chen and Manning 2014.
defaults:
  - feedforward
  - _self_

hidden: [200]
activation: cube
