_target_: arclab.decoders.Cky
single_root: true
