import json
import os
import signal
from pathlib import Path

import pytest

from arclab.cli import main
from arclab.cli.run import job
from arclab.data import read, write
from arclab.data.treebanks import Sample
from arclab.evaluation import score
from arclab.tracking import client
from arclab.tracking.identity import Identity

FILES = {split: paths[0] for split, paths in Sample().files().items()}


def test_a_run_leaves_a_model_scores_and_a_full_record(run, recorded, capsys):
    assert run("seed=7", "hydra.run.dir=out") == 0
    printed = capsys.readouterr().out
    metrics = json.loads(Path("out/metrics.json").read_text())
    scores = score(list(read(FILES["test"])), list(read("out/test.conllu")))
    assert (metrics["test_uas"], metrics["test_las"]) == (scores.uas, scores.las)
    assert metrics["dev_uas"] > 50
    assert min(metrics[key] for key in ("train_seconds", "parse_words_per_second")) > 0

    [record] = recorded()
    params, tags, run_id = record.data.params, record.data.tags, record.info.run_id
    assert record.info.status == "FINISHED"
    assert record.info.run_name == "sample eisner2 mira seed=7 learner.epochs=1"
    assert metrics.items() < record.data.metrics.items()
    expected = {"data": "sample", "decoder": "eisner2", "seed": "7", "learner.average": "true"}
    assert expected.items() < params.items()
    assert not any("_target_" in key for key in params)
    assert tags["arclab.dev_hash"] == Sample().load().hashes()["dev"]
    assert json.loads(tags["arclab.overrides"]) == ["seed=7", "learner.epochs=1"]
    assert len(client().get_metric_history(run_id, "parser/dev_uas")) == 1
    assert f"{metrics['dev_las']:.2f}" in printed
    assert "out/model" in printed
    assert run_id in printed

    stored = Path(client().download_artifacts(run_id, "", "."))
    assert {"config.yaml", "metrics.json", "dev.conllu"} < set(os.listdir(stored))
    assert "".join(map(str, read(stored / "gold/dev.conllu.gz"))) == FILES["dev"].read_text()
    model = client().download_artifacts(run_id, "model", ".")
    assert main(["parse", model, str(FILES["test"]), "-o", "again.conllu"]) == 0
    assert Path("again.conllu").read_text() == Path("out/test.conllu").read_text()


def test_a_training_file_is_enough_and_punctuation_can_be_left_out(run):
    Path("2024").write_text(FILES["train"].read_text())
    options = ["evaluation.punctuation=false", "hydra.run.dir=out", "hydra.job.chdir=true"]
    assert run("data=files", "data.train=2024", *options) == 0
    metrics = json.loads(Path("out/metrics.json").read_text())
    gold, predicted = list(read("out/gold/dev.conllu.gz")), list(read("out/dev.conllu"))
    assert metrics["dev_uas"] == score(gold, predicted, punctuation=False).uas
    assert "test_uas" not in metrics
    assert Path("mlflow.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("decoder=eisner9", "no decoder 'eisner9'; choose from arc_standard, arc_swap, cky"),
        ("experiment=nothing", "nothing"),
        ("learner.epoch=3", "no setting learner.epoch; choose from epochs"),
        ("+learner.epoch=3", "no setting learner.epoch; choose from epochs"),
        ("sed=3", "no setting sed; choose from data, decoder"),
        ("pruner=false", "set pruner.enabled"),
        ("scorer.extra.arc=[h.form]", "write +scorer.extra.arc="),
        ("decoder=cky learner=crf", "choose from eisner1"),
        ("seed=1,2", "--multirun"),
        ("seed=one", "seed cannot be 'one'"),
        ("seed=-1", "seed cannot be -1"),
        ("seed=${nothing}", "seed: Interpolation key 'nothing' not found"),
        ("~seed", "the config lacks seed"),
        ("seed=(", "seed=("),
        (
            "data.test=été.conllu",
            """quote the value for Hydra, and the whole for the shell: "data""",
        ),
        ("tokens=predicted", "raw text has no tags; add tags=predicted"),
        ("encoder=bilstm", "a linear scorer reads no encoder"),
        ("data.folds=3", "add --multirun data.fold=1,2,3"),
        ("learner.average=flase", "learner.average cannot be 'flase': it should be true or false"),
        ("learner.loss=unheard", "hamming"),
        ("scorer.without=lemma", "it should be a list"),
        ("sweep.objective=test_las", "'dev_las'"),
        ("report.split=train", "'dev' or 'test'"),
        ("data.train_fraction=0", "above 0"),
        ("data=files", "data.train needs a value"),
        ("data=files data.train=nowhere", "nowhere: cannot read it"),
        ("data=ud data.treebank=UD_X-Y data.root=nowhere", "nowhere is not a folder"),
        ("--config-dir nowhere", "nowhere"),
    ],
)
def test_a_bad_config_gets_one_message_and_no_run(run, capsys, arguments, message):
    assert run(*arguments.split()) == 1
    error = capsys.readouterr().err
    assert error.startswith("arclab: ")
    assert message in error
    assert "Traceback" not in error
    assert not Path("mlflow.db").exists()


def test_a_bad_test_tree_is_found_before_training(run, capsys):
    Path("bad").write_text("1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n2\tb\t_\tX\t_\t_\t0\troot\t_\t_\n")
    assert run("data=files", f"data.train='{FILES['train']}'", "data.test=bad") == 1
    assert "bad, line 2: the sentence has 2 roots; decoder.single_root=false" in (
        capsys.readouterr().err
    )
    assert not Path("mlflow.db").exists()


def test_a_test_set_without_tags_is_found_before_training(run, capsys):
    Path("bare").write_text("1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n")
    assert run("data=files", f"data.train='{FILES['train']}'", "data.test=bare") == 1
    assert "bare, line 1: this sentence has no LEMMA" in capsys.readouterr().err
    assert not Path("mlflow.db").exists()


def test_predictions_never_overwrite_the_gold_data(run, capsys):
    Path("dev.conllu").write_bytes(gold := Path(FILES["dev"]).read_bytes())
    data = ["data=files", f"data.train='{FILES['train']}'", "data.dev=dev.conllu"]
    assert run(*data, "hydra.run.dir=.") == 1
    assert "would overwrite" in capsys.readouterr().err
    assert Path("dev.conllu").read_bytes() == gold


def test_runs_in_the_same_second_get_their_own_folders(capsys):
    for _ in range(2):
        assert main(["run", "--cfg", "hydra", "--package", "hydra.run", "--resolve"]) == 0
    folders = [line for line in capsys.readouterr().out.splitlines() if line.startswith("dir:")]
    assert len(set(folders)) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_marks_the_run_killed(run, recorded, monkeypatch, capsys, number):
    monkeypatch.setattr(job, "train", lambda *_, **__: signal.raise_signal(number))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # CI may ignore SIGINT
    status = run()
    signal.signal(signal.SIGINT, previous)
    assert status == 128 + number
    assert [record.info.status for record in recorded()] == ["KILLED"]
    assert capsys.readouterr().err.splitlines()[-1].startswith("To go on, run the same command")


def test_a_bug_marks_the_run_failed_and_keeps_its_traceback(run, recorded, monkeypatch):
    monkeypatch.setattr(job, "train", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run()
    [record] = recorded()
    assert (record.info.status, record.data.tags["arclab.error"]) == ("FAILED", "division by zero")


@pytest.mark.parametrize("flags", [[], ["--multirun"]])
def test_an_unreachable_server_stops_the_command_before_training(run, capsys, unused_port, flags):
    os.environ["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{unused_port}"
    assert run(*flags) == 1
    assert capsys.readouterr().err.startswith("arclab: cannot open the MLflow store")
    assert not list(Path().rglob("model"))


def test_a_test_set_that_is_in_training_is_refused_before_training(run, sample, capsys):
    write(sample.train + sample.test, "leaky")
    assert run("data=files", "data.train=leaky", f"data.test='{FILES['test']}'") == 1
    assert "so its scores would be inflated" in capsys.readouterr().err
    assert not Path("mlflow.db").exists()


@pytest.mark.usefixtures("trained_once")
def test_each_of_several_sets_has_its_scores_and_files(run, recorded, sample):
    sets = {"a": sample.train[:90], "b": sample.train[90:], "x": sample.test[:9], "y": sample.test}
    for name, sentences in sets.items():
        write(sentences, f"{name}.conllu")
    data = ["data=files", "data.train=[a.conllu,b.conllu]", "data.test=[x.conllu,y.conllu]"]
    assert run(*data, "hydra.run.dir=out", "seed=${learner.epochs}") == 0
    [record] = recorded()
    identity, metrics = Identity(record.data.params, record.data.tags), record.data.metrics
    assert identity.fingerprint == record.data.tags["arclab.fingerprint"]
    assert [each[:2] for each in identity.sets("test")] == [("test-x", "x"), ("test-y", "y")]
    for name in "xy":
        predicted = list(read(f"out/test-{name}.conllu"))
        assert metrics[f"test-{name}_las"] == score(sets[name], predicted).las
        assert metrics[f"test-{name}_overlap"] == 0
    low, high = sorted([metrics["dev-a_las"], metrics["dev-b_las"]])
    assert low <= metrics["dev_las"] <= high


@pytest.mark.slow
def test_the_treebank_feature_tells_two_annotation_schemes_apart(run, sample):
    def renamed(sentences):
        return [
            s.with_columns(deprel=[x.replace("det", "clf") for x in s.labels]) for s in sentences
        ]

    write(sample.train[:75], "a-train.conllu")
    write(renamed(sample.train[75:]), "b-train.conllu")
    write(sample.test, "a-test.conllu")
    write(renamed(sample.test), "b-test.conllu")
    data = [f"data.{split}=[a-{split}.conllu,b-{split}.conllu]" for split in ("train", "test")]
    assert run("data=files", *data, "data.treebank_feature=true", "hydra.run.dir=out") == 0
    for name, own, other in (("a", "det", "clf"), ("b", "clf", "det")):
        labels = [label for s in read(f"out/test-{name}.conllu") for label in s.labels]
        assert labels.count(own) > 4 * labels.count(other)
        assert "Treebank=" not in Path(f"out/test-{name}.conllu").read_text()


@pytest.mark.slow
def test_an_encoder_is_named_hashed_and_handed_down(run, recorded, tiny_checkpoint):
    small = ["decoder=mst", "learner=neural", "scorer.units=16", "scorer.layers=1"]
    assert run(*small, f"encoder.name='{tiny_checkpoint}'", "hydra.run.dir=first") == 0
    assert run("start_from=first/model") == 0
    first, second = (record.data for record in recorded())
    assert first.tags["arclab.encoder_hash"]
    assert "encoder.rate" in json.loads(first.tags["arclab.inapplicable"])
    keys = ("decoder", "learner", "scorer", "encoder", "encoder.name", "encoder.units")
    assert [second.params[key] for key in keys] == [first.params[key] for key in keys]
    assert second.metrics["dev_las"] >= first.metrics["dev_las"]
