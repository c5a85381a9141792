"""A report's sentences: the findings that open it, and the notes under its table."""

from collections.abc import Iterator
from itertools import groupby
from statistics import fmean

from arclab.evaluation.significance import ALPHA, Reduction
from arclab.report import cells
from arclab.report.ablation import Report
from arclab.report.comparisons import Change, Effect
from arclab.report.rows import CROSSING, Row

_MOST_NAMED = 4  # comparisons in one sentence


def findings(report: Report) -> list[str]:
    """What the runs show, in a few plain sentences."""
    lines = list(_search(report))
    if report.effects:
        lines += _effects(report)
    elif not report.search:
        for name, rows in report.sections[-1:] if report.means else report.sections:
            lines += _rows(report, name, rows)
    if not lines:
        for section in report.treebanks:
            name, rows = report.style.name(section.name), section.rows
            best = max(rows, key=lambda row: row.scores["las"].mean)
            whose = f", at best ({cells.label(report, best.name)})" * (len(rows) > 1)
            las = cells.spread(best.scores["las"])
            lines.append(f"LAS on {name} {report.split} is {las}{whose}.")
    return [*lines, *inapplicable(report)]


def notes(report: Report) -> list[str]:
    """What a reader needs to know to read the table, a sentence or two each."""
    lines = [f"{_scored_on(report)} Exact: sentences with all heads and labels right."]
    if any(row.costs for row in report.rows):
        lines[0] += " Time and speed are medians."
    if cells.predicts_more_than_trees(report):
        lines.append(
            "Scores are the F1 of the CoNLL 2018 shared task, and errors are 100 minus F1. "
            "A column that a system was given scores 100, and one that it leaves empty about 0."
        )
    if any(CROSSING in row.scores for row in report.rows):
        arcs = "; ".join(
            f"{each.name}, {each.analysis.crossing.sum():,}" for each in report.treebanks
        )
        lines.append(f"Non-proj. recall: the share found of gold's non-projective arcs ({arcs}).")
    if report.has_comparisons:
        lines.append(_intervals(report))
    if any(cells.needs(row, "las") for row in report.rows):
        lines.append(
            "Needs: what could settle an unresolved LAS comparison if its estimate holds: "
            "more seeds, or only more sentences."
        )
    if report.effects:
        main = sum(effect.other is None for effect in report.effects)
        lines.append(
            f"In the findings, the main effects ({main}) are one family, "
            f"and the interactions ({len(report.effects) - main}) another."
        )
    return [*lines, *_marks(report), *report.warnings]


def caption(report: Report, has_reductions: bool) -> str:
    """What a table in a paper must say about itself."""
    intervals = [_intervals(report)] * has_reductions
    return " ".join(
        [_scored_on(report), "The best is in bold.", *intervals, *_marks(report), *report.warnings]
    )


def _scored_on(report: Report) -> str:
    sizes = "; ".join(
        f"{report.style.name(each.name)}, {len(each.gold.sentences):,} sentences"
        for each in report.treebanks
    )
    punctuation = "included" if report.punctuation else "left out"
    fewest, most = (extreme(row.seeds for row in report.rows) for extreme in (min, max))
    seeds = str(most) if fewest == most else f"{fewest} to {most}"
    spread = f": mean ± standard deviation over {seeds} seeds" * (most > 1)
    data = f"Scored on {report.split} ({sizes}), punctuation {punctuation}."
    return f"{data} Scores are percentages{spread}."


def _intervals(report: Report) -> str:
    size = max(sum("las" in row.reductions for row in rows) for _, rows in report.sections)
    reference = (
        f"the step before in {report.style.name(report.steps)}" if report.steps else "the baseline"
    )
    text = (
        f"Errors removed: relative to {reference}, "
        f"with a {1 - ALPHA:.0%} interval over seeds and sentences."
    )
    if size > 1:
        where = " in one section" * (len(report.sections) > 1)
        text += (
            " Intervals and p hold simultaneously for a family: "
            f"the {size} comparisons of one score{where}."
        )
    return text


def _marks(report: Report) -> Iterator[str]:
    if report.has_comparisons and any(row.single_seed for row in report.rows):
        yield (
            f"{cells.SINGLE_SEED} A single seed: seed noise is not measured, "
            "so the interval and p may be too small."
        )
    if report.means:
        yield "Mean: over treebanks, with equal weights, for settings that ran on all."


def _rows(report: Report, section: str, rows: list[Row]) -> Iterator[str]:
    found = {row.name: row.reductions["las"] for row in rows if "las" in row.reductions}
    if not found:
        return
    named = sorted(found, key=lambda name: -abs(found[name].value))[:_MOST_NAMED]
    reference = "the step before" if report.steps else cells.label(report, rows[0].name)
    where = "on average over treebanks" if report.means else f"on {section} {report.split}"
    parts = [f"{cells.label(report, name)} {_does(found[name])}" for name in found if name in named]
    yield f"Of the LAS errors of {reference} {where}, {'; '.join(parts)}."
    if rest := [each for name, each in found.items() if name not in named]:
        significant = sum(each.is_significant for each in rest)
        yield f"Significant among the smaller changes: {significant} of {len(rest)}."


def _effects(report: Report) -> Iterator[str]:
    name = report.style.name
    main = [effect for effect in report.effects if effect.other is None]
    for key, group in groupby(main, lambda effect: effect.change.key):
        effects = list(group)
        named = sorted(effects, key=lambda effect: -abs(effect.reduction.value))[:_MOST_NAMED]
        parts = [f"{_over(report, e.change)} {_does(e.reduction)}" for e in effects if e in named]
        more = [f"{len(effects) - len(named)} smaller effect(s) are in effects.csv"]
        parts += more * (len(effects) > len(named))
        over = "the other factors" + " and the treebanks" * (len(report.treebanks) > 1)
        yield f"Main effect of {name(key)} on LAS errors, over {over}: {'; '.join(parts)}."

    interactions = [effect for effect in report.effects if effect.other]
    significant = [effect for effect in interactions if effect.reduction.is_significant]
    significant.sort(key=lambda effect: -abs(effect.reduction.value))
    yield from (_interaction(report, effect) for effect in significant[:2])
    if len(significant) > 2:
        yield f"{len(significant) - 2} smaller significant interaction(s) are in effects.csv."
    elif interactions and not significant:
        yield "No interaction between the factors is significant."


def _interaction(report: Report, effect: Effect) -> str:
    assert effect.other
    key, before, after = effect.other
    name = report.style.name
    size, interval = _magnitude(effect.reduction)
    return (
        f"Interaction: {name(effect.change.key)} {_over(report, effect.change)} removes {size} "
        f"points {interval} {'more' if effect.reduction.value > 0 else 'less'} with "
        f"{name(key)} {name(after, key)} than with {name(before, key)}."
    )


def _search(report: Report) -> Iterator[str]:
    if not report.winner:
        return
    runs = report.records[report.winner]
    values = " ".join(f"{key}={value}" for key, value in report.levels[report.winner].items())
    yield f"The best setting by {report.search} is {values}."
    name, rows = report.sections[-1]
    for row in rows:
        if row.name == report.winner and row.reference and "las" in row.reductions:
            baseline = (
                "the defaults" if report.defaults == row.reference.name else row.reference.name
            )
            yield (
                f"Of the LAS errors of {baseline} on {name} {report.split} it "
                f"{_does(row.reductions['las'])}; as the best of {len(rows)}, this is optimistic."
            )
    for scored in runs[0].identity.sets("test"):
        keys = [f"{scored.key}_{metric}" for metric in ("uas", "las")]
        if tested := [
            run for run in runs if scored in run.identity.sets("test") and keys[1] in run.metrics
        ]:
            uas, las = (fmean(run.metrics[key] for run in tested) for key in keys)
            yield f"On {report.style.name(scored.name)} test its UAS is {uas:.2f}, LAS {las:.2f}."


def inapplicable(report: Report) -> Iterator[str]:
    """Keys that were varied to no effect. Their runs are one row, so no null result is shown."""
    rows: dict[str, list[str]] = {}
    everything = [run for runs in report.records.values() for run in runs]
    for name, runs in report.records.items():
        for key in runs[0].identity.inapplicable:
            if (
                len({run.params.get(key) for run in (everything if key in report.keys else runs)})
                > 1
            ):
                rows.setdefault(key, []).append(cells.label(report, name))
    for key, names in rows.items():
        yield f"{key} does not apply to {'; '.join(names)}, so its values are not compared there."


def _over(report: Report, change: Change) -> str:
    key, before, after = change
    return f"{report.style.name(after, key)} over {report.style.name(before, key)}"


def _does(reduction: Reduction) -> str:
    """Such as `removes 8.1% [6.0, 10.2]`."""
    if reduction.interval == (0, 0):
        return "changes nothing"
    size, interval = _magnitude(reduction)
    text = f"{'removes' if reduction.value >= 0 else 'adds'} {size}% {interval}"
    if reduction.is_significant:
        return text
    remedy = "more seeds" if reduction.seeds_could_settle else "only more sentences"
    return f"{text} (unresolved: {remedy} could settle it)"


def _magnitude(reduction: Reduction) -> tuple[str, str]:
    sign = -1 if reduction.value < 0 else 1
    low, high = sorted(sign * end for end in reduction.interval)
    return f"{abs(reduction.value):.1f}", cells.interval(low, high)
