# Embeddings under a bidirectional LSTM.
defaults:
  - embeddings
  - _self_

_target_: arclab.encoders.BiLstm
layers: ${oc.select:scorer.layers,2}
units: ${oc.select:scorer.units,160} # of a layer, in each direction
dropout: ${oc.select:scorer.dropout,0.3}
