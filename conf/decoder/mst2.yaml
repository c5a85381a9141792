_target_: arclab.decoders.Mst2
single_root: true
