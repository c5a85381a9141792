from arclab.cli.run import provenance


def test_parameters_read_as_overrides():
    config = {"scorer": {"_target_": "x", "without": ["a", "b"], "on": True}, "root": None}
    params = provenance.parameters(config, dict.fromkeys(provenance.GROUPS, "chosen"))
    expected = {"scorer.without": "[a,b]", "scorer.on": "true", "root": "null"}
    assert params == expected | dict.fromkeys(provenance.GROUPS, "chosen")
