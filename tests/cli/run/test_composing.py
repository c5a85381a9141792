from pathlib import Path

import pytest
from hydra import initialize_config_dir

import arclab
from arclab.cli import main
from arclab.cli.run.applying import inapplicable
from arclab.cli.run.composing import CONF, compose
from arclab.cli.run.inheriting import inherit
from arclab.cli.run.settings import Settings, build, composed
from arclab.training import check_components

MODEL = {
    "decoder": "arc_swap",
    "decoder.beam": 2,
    "decoder.single_root": False,
    "scorer": "feedforward",
    "scorer.hidden": (16,),
    "tags": "predicted",
    "pseudo_projective": True,
}


@pytest.fixture
def hydra():
    with initialize_config_dir(str(CONF), version_base="1.3"):
        yield


def inherited(*overrides):
    return inherit(MODEL, compose(overrides), overrides)


def test_a_transition_system_of_any_name_gets_its_kind_of_network(capsys):
    Path("mine/decoder").mkdir(parents=True)
    Path("mine/decoder/shift.yaml").write_text("_target_: arclab.transitions.ArcSwap\n")
    Path("mine/decoder/arc_factored.yaml").write_text("_target_: arclab.decoders.Mst\n")
    for decoder, network in (("shift", "FeedForward"), ("arc_factored", "Biaffine")):
        flags = ["--config-dir", "mine", "--cfg", "job", "--package", "scorer"]
        assert main(["run", *flags, f"decoder={decoder}", "learner=neural"]) == 0
        assert network in capsys.readouterr().out


@pytest.mark.usefixtures("hydra")
def test_a_run_inherits_the_components_of_its_starting_model():
    config, choices = inherited()
    chosen = [choices[group] for group in ("decoder", "scorer", "tags", "learner")]
    assert chosen == ["arc_swap", "feedforward", "predicted", "neural"]
    assert (config["decoder"]["beam"], config["scorer"]["hidden"]) == (2, [16])
    assert config["pseudo_projective"]


@pytest.mark.usefixtures("hydra")
def test_a_pretrained_encoder_is_inherited_by_name():
    model = MODEL | {"encoder": "pretrained", "encoder.name": "mine", "encoder.dropout": 0.5}
    overrides = ["learner=neural", "scorer.dropout=0.2"]
    config, _ = inherit(model, compose(overrides), overrides)
    assert (config["encoder"]["name"], config["encoder"]["dropout"]) == ("mine", 0.2)


@pytest.mark.usefixtures("hydra")
def test_what_the_user_gives_is_not_inherited():
    config, choices = inherited("decoder=arc_swap", "decoder.beam=8", "pseudo_projective=false")
    assert (config["decoder"]["beam"], config["decoder"]["single_root"]) == (8, False)
    assert not config["pseudo_projective"]
    config, choices = inherited("system=weiss_greedy")
    assert (choices["decoder"], config["decoder"]["beam"]) == ("arc_standard", 1)
    assert config["scorer"]["hidden"] == [16]


@pytest.mark.usefixtures("hydra")
@pytest.mark.parametrize(("decoder", "applies"), [("eisner1", False), ("eisner2", True)])
def test_a_setting_that_does_not_apply_is_named(decoder, applies, caplog):
    overrides = [f"decoder={decoder}", "pruner.heads=1"]
    params, settings = composed(overrides)
    assert ("pruner.heads" not in inapplicable(settings, params, overrides)) == applies
    assert ("pruner.heads does not apply" not in caplog.text) == applies
    assert "pruner.epochs" not in caplog.text


@pytest.mark.usefixtures("hydra")
@pytest.mark.parametrize(
    ("overrides", "scorer", "encoder"),
    [
        ("learner=crf", "linear", None),
        ("learner=crf encoder=bilstm", "biaffine", "bilstm"),
        ("learner=crf encoder.name=mine", "biaffine", "pretrained"),
        ("learner=crf scorer=biaffine_large", "biaffine_large", None),
        ("learner=neural_sgd decoder=arc_swap encoder=xlmr", "feedforward", "xlmr"),
    ],
)
def test_the_default_scorer(overrides, scorer, encoder):
    choices = compose(overrides.split()).choices
    assert (choices["scorer"], choices["encoder"]) == (scorer, encoder)


@pytest.mark.usefixtures("hydra")
@pytest.mark.parametrize("name", ["biaffine", "eisner3", "joint", "weiss", "zhang_nivre"])
def test_a_released_model_hands_down_components_that_combine(name):
    model = arclab.load(Path(__file__).parents[2] / "released" / name)
    settings = build(Settings, inherit(model.settings, compose([]), []).config)
    check_components(**settings.components)
    assert settings.decoder == model.search.decoder
