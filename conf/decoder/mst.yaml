_target_: arclab.decoders.Mst
single_root: true
