import pytest

from arclab.errors import ArclabError
from arclab.report import cells, prose, tables
from arclab.report.settings import differing_keys


def names(report):
    return [row.name for row in report.rows]


def test_seeds_are_pooled_and_compared_with_the_first_job(make_run, report_of):
    errors = {"mst": [18, 20, 22], "eisner2": [8, 10, 12]}
    runs = [
        make_run(f"decoder={decoder} seed={seed}", count)
        for decoder, counts in errors.items()
        for seed, count in enumerate(counts)
    ]
    baseline, row = report_of(*reversed(runs)).rows
    assert (baseline.name, baseline.is_baseline, baseline.reductions) == ("decoder=mst", True, {})
    assert row.seeds == 3
    assert not row.single_seed
    assert row.scores["uas"] == pytest.approx((95, 1))
    assert row.scores["exact"] == pytest.approx((75, 5))
    assert [each.value for each in row.reductions.values()] == pytest.approx([50, 50])
    assert row.costs == {"train_seconds": 6, "parse_words_per_second": 5000}


def test_p_values_are_corrected_for_the_number_of_comparisons(make_run, report_of):
    runs = [make_run(f"decoder={name}", count) for name, count in [("a", 30), ("b", 9), ("c", 29)]]
    _, best, _ = report_of(*runs).rows
    assert best.p_values["las"] > best.reductions["las"].p_alone > 0


def test_a_repeated_seed_counts_once_and_is_flagged(make_run, report_of):
    report = report_of(
        *(make_run("decoder=a", count) for count in (30, 20)),
        *(make_run(f"decoder=b seed={seed}") for seed in (1, 2)),
    )
    baseline, row = report.rows
    assert (baseline.seeds, baseline.scores["uas"]) == (1, (90, None))
    assert cells.COLUMNS["las_removed"].cell(row).detail.endswith(cells.SINGLE_SEED)
    assert "1 older run" in " ".join(prose.notes(report))


def test_names_leave_out_what_follows_from_a_choice(make_run, report_of):
    follows = {"scorer": "siblings", "decoder.order": "2", "tracking.name": "x", "data.root": "y"}
    report = report_of(make_run("decoder=eisner1"), make_run("decoder=eisner2", params=follows))
    assert names(report) == ["decoder=eisner1", "decoder=eisner2"]


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        (["decoder=a learner=b", "decoder=c learner=d"], None),
        (["seed=1 sweep.x=1", "seed=2 sweep.x=2"], ["decoder=eisner1 learner=mira"]),
        (["", "learner.c=1"], ["default", "learner.c=1"]),
        (
            ["a=1 b=1 c=1 d=1", "a=0 b=0 c=1 d=1", "a=1 b=1 c=0 d=0"],
            ["baseline", "a=0 b=0", "c=0 d=0"],
        ),
    ],
)
def test_names(make_run, report_of, jobs, expected):
    assert names(report_of(*map(make_run, jobs))) == (expected or jobs)


def test_a_difference_that_no_override_shows_still_gets_a_row(make_run, report_of):
    runs = [make_run("", params={"learner.epochs": epochs}) for epochs in ("5", "10")]
    assert names(report_of(*runs)) == ["learner.epochs=5", "learner.epochs=10"]


@pytest.mark.parametrize("key", ["data.train", "data.train_fraction"])
def test_other_training_data_is_another_setting(make_run, report_of, key):
    report = report_of(
        *(
            make_run(
                f"{key}={n}",
                tags={"train_hash": n, "source_hash": n if key == "data.train" else "all"},
            )
            for n in "12"
        )
    )
    assert names(report) == [f"{key}=1", f"{key}=2"]
    assert differing_keys(list(report.settings.values())) == [key]


@pytest.mark.parametrize("baseline", [["average=false"], ["c=1e-1", "decoder=eisner1"], ["id1"]])
def test_any_baseline(make_run, report_of, baseline):
    runs = make_run("average=True c=1", 10), make_run("average=False c=0.1", 20)
    first, second = report_of(*runs, baseline=baseline).rows
    assert first.name == "average=False c=0.1"
    assert second.reductions["uas"].value == pytest.approx(50)


def test_an_unknown_baseline_lists_the_choices(make_run, report_of):
    with pytest.raises(ArclabError, match="decoder=c; the settings are:\n  decoder=a\n  decoder=b"):
        report_of(make_run("decoder=a"), make_run("decoder=b"), baseline=["decoder=c"])


def test_a_failed_baseline_is_listed_and_does_not_lose_the_report(make_run, report_of):
    failed = make_run("decoder=a", status="FAILED", tags={"error": "out of\nmemory"})
    report = report_of(failed, make_run("decoder=b"), make_run("decoder=c"), baseline=["decoder=a"])
    assert names(report) == ["decoder=b", "decoder=c"]
    assert "decoder=a finished" in report.warnings[0]
    assert str(*report.left_out) == "decoder=a (run id0): FAILED: out of memory"


def test_damaged_predictions_leave_one_run_out(make_run, report_of):
    whole, damaged = make_run("seed=1"), make_run("seed=2")
    damaged.store["predicted"].pop()
    report = report_of(whole, damaged)
    assert report.rows[0].seeds == 1
    assert "the predicted text ends there" in report.left_out[0].reason


def test_without_a_usable_run_there_is_no_report(make_run, report_of):
    with pytest.raises(ArclabError, match="run0: it has no test scores"):
        report_of(make_run(""), split="test")


@pytest.mark.parametrize(
    "other",
    [
        {"tags": {"dev_hash": "edited"}},
        {"treebank": "Other"},
        {"params": {"evaluation.punctuation": "False"}},
    ],
)
def test_runs_scored_differently_are_not_paired(make_run, report_of, other):
    with pytest.raises(ArclabError, match="cannot pair runs"):
        report_of(make_run("decoder=a"), make_run("decoder=b", **other))


def test_punctuation_is_left_out_as_the_runs_asked(make_run, report_of):
    runs = [make_run(f"decoder={name} evaluation.punctuation=False") for name in "ab"]
    row = report_of(*runs).rows[1]
    assert (row.scores["uas"].mean, row.reductions) == (100, {})


def test_several_treebanks_get_a_section_each_and_a_mean(make_run, report_of):
    errors = {("a", "X"): 20, ("b", "X"): 10, ("c", "X"): 5, ("a", "Y"): 40, ("b", "Y"): 36}
    report = report_of(
        *(
            make_run(f"decoder={decoder} data.treebank={name}", count, treebank=name)
            for (decoder, name), count in errors.items()
        )
    )
    assert [(name, len(rows)) for name, rows in report.sections] == [
        ("X", 3),
        ("Y", 2),
        ("Mean", 2),
    ]
    assert report.means[1].scores["uas"].mean == pytest.approx(88.5)
    assert report.means[1].reductions["uas"].value == pytest.approx(30)


def test_plots_feature_the_baseline_and_the_largest_changes(make_run, report_of):
    report = report_of(*(make_run(f"k={k}", 20 + k * (-1) ** k) for k in range(12)))
    assert report.featured == [f"k={k}" for k in (0, 5, 6, 7, 8, 9, 10, 11)]


def test_a_file_of_settings_names_its_row(make_run, report_of):
    runs = [
        make_run(f"+experiment/x/averaging={name}", params={"average": name, "recency": name})
        for name in ("none", "late")
    ]
    report = report_of(*runs, baseline=["averaging=late"])
    assert names(report) == ["averaging=late", "averaging=none"]


def test_two_models_at_one_path_are_two_rows(make_run, report_of):
    runs = [make_run(f"start_from=m seed={n}", tags={"start_from_hash": n * 9}) for n in "12"]
    assert names(report_of(*runs)) == ["start_from=m#11111111", "start_from=m#22222222"]


def test_a_setting_without_effect_is_no_null_result(make_run, report_of):
    idle = {"inapplicable": '["pruner.heads"]'}
    runs = [make_run(f"decoder=eisner1 pruner.heads={n}", tags=idle) for n in (10, 1)]
    report = report_of(*runs)
    assert (len(report.rows), report.has_comparisons, report.warnings) == (1, False, [])
    assert "pruner.heads does not apply to decoder=eisner1" in prose.findings(report)[-1]

    report = report_of(*runs, *(make_run(f"decoder=cube pruner.heads={n}") for n in (10, 1)))
    assert len(report.rows) == 3
    assert "| eisner1 | does not apply |" in tables.markdown(report)


def test_a_run_on_several_test_sets_is_in_a_section_for_each(make_run, report_of):
    tags = {"set.test-a": "A", "set.test-b": "B", "test-a_hash": "a", "test-b_hash": "b"}
    metrics = {"test-a_uas": 0, "test-b_uas": 0, "test-b_overlap": 40}
    runs = [
        make_run(f"k={k} seed={s}", k + s, tags=tags, metrics=metrics)
        for k in (20, 8)
        for s in (1, 2)
    ]
    report = report_of(*runs, split="test")
    assert [name for name, _ in report.sections] == ["A", "B", "Mean"]
    assert report.means[0].scores["las"] == report.rows[0].scores["las"]
    assert report.warnings == ["Up to 40% of the words of B were trained on."]


def test_a_sweep_over_test_sets_reports_on_them(make_run, report_of):
    runs = [
        make_run(f"data.test={n}", tags={"test_hash": n}, metrics={"test_uas": 0}) for n in "xy"
    ]
    report = report_of(*runs)
    assert report.split == "test"
    assert [name for name, _ in report.sections] == ["Toy (x)", "Toy (y)", "Mean"]


def test_folds_are_pooled_into_one_score(make_run, report_of):
    def fold(decoder, number, errors):
        tags = {"test_hash": f"t{number}", "train_hash": f"r{number}"}
        tags |= {"test_pool_hash": "all", "source_hash": "all"}
        overrides = f"decoder={decoder} data.folds=2 data.fold={number}"
        run = make_run(overrides, errors, word=f"w{number}", tags=tags, metrics={"test_uas": 0})
        more = run.store["gold"][: 20 * (number - 1)]  # the folds differ in size
        for trees in run.store.values():
            trees += more
        return run

    runs = [fold("a", 2, 30), fold("a", 1, 20), fold("b", 1, 5), fold("b", 2, 20), fold("c", 1, 0)]
    report = report_of(*runs)
    assert (report.split, len(report.treebanks[0].gold.sentences)) == ("test", 100)
    assert [(row.seeds, row.scores["las"].mean) for row in report.rows] == [(1, 90), (1, 95)]
    assert report.rows[1].reductions["las"].value == pytest.approx(50)
    assert "no finished fold 2" in report.left_out[0].reason


def test_a_search_is_sorted_and_rounded_and_tests_only_its_winner(make_run, report_of):
    trials = {"0.123456": 25, "0.0345678": 10, "7.65432": 15, "1.0": 20}
    runs = [
        make_run(
            f"c={c}", n, metrics={"dev_las": 100 - n / 2, "test_uas": n + 60, "test_las": n + 50}
        )
        for c, n in trials.items()
    ]
    search = {"search": "dev_las", "defaults": "id3", "baseline": ["id3"]}
    report = report_of(*runs, **search)
    assert names(report) == ["c=1.0", "c=0.0346", "c=7.65", "c=0.123"]
    best, gain, test = prose.findings(report)
    assert best.endswith("is c=0.0346.")
    assert "of the defaults on Toy dev it removes 50.0% [" in gain
    assert test == "On Toy test its UAS is 70.00, LAS 60.00."
    assert names(report_of(*runs, split="test", **search)) == ["c=0.0346"]
