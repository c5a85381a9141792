_target_: arclab.decoders.Mh4
single_root: true
