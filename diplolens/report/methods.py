"""The methods paragraph, written from a run, and what to cite."""

from collections.abc import Iterator
from typing import NamedTuple

from diplolens import __version__
from diplolens.codebook.schema import PROPAGANDA
from diplolens.report.dataset import Dataset

_FEWEST_CASES = 10
_DIPROMATS = (
    "Moral, Fraile, Marco, Peñas and Gonzalo (2024), Procesamiento del Lenguaje Natural 73, "
    "doi:10.26342/2024-73-26: DIPROMATS 2024, for the labels and the training data."
)


class Methods(NamedTuple):
    paragraph: str
    references: list[str]


def methods(dataset: Dataset) -> Methods:
    settings = dataset.run.settings
    parts = (_data, _labelling, _sample, _agreement, _statistics)
    references = [f"diplolens, version {settings['version']} [computer software]."]
    if _shipped_screener(dataset) or "DIPROMATS" in dataset.run.codebook.name:
        references.append(_DIPROMATS)
    return Methods(" ".join(sentence for part in parts for sentence in part(dataset)), references)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _shipped_screener(dataset: Dataset) -> bool:
    settings = dataset.run.settings
    return bool(settings.get("screener")) and not settings.get("fitted_folder")


def _data(dataset: Dataset) -> Iterator[str]:
    entries, times = dataset.entries, [time for time in dataset.times if time]
    accounts = len({*dataset.accounts} - {None})
    by = f" by {_counted(accounts, 'account')}" if accounts else ""
    dates = f", dated {min(times).date()} to {max(times).date()} (UTC)" if times else ""
    yield f"We analysed {_counted(len(entries), 'post')}{by}{dates}."
    counts = {
        "reposts": sum(entry.repost for entry in entries),
        "with no readable date": len(entries) - len(times) if times else 0,
        "with an actor that was inferred": sum(entry.guessed for entry in entries),
    }
    if found := [f"{count:,} {what}" for what, count in counts.items() if count]:
        yield f"They include {'; '.join(found)}."
    if left := len(dataset.catalogue.entries) - len(entries):
        yield f"We left out {_counted(left, 'further row')}, as skipped, failed or unfinished."


def _labelling(dataset: Dataset) -> Iterator[str]:
    settings = dataset.run.settings
    effort = f", effort “{settings['effort']}”" if settings.get("effort") else ""
    yield (
        f"Posts were labelled automatically with diplolens {settings['version']} "
        f"(system “{settings.get('system') or 'agents'}”{effort}), "
        f"under the codebook {settings['codebook']}."
    )
    if _shipped_screener(dataset):
        yield (
            f"Its screener (weights {settings['fitted']}) had learned from official accounts' "
            "posts, with technique labels by the DIPROMATS annotators and further labels by a "
            "language model."
        )
    elif settings.get("screener"):
        yield f"Its screener was fitted by the user (weights {settings['fitted']})."
    if new := settings.get("new_labels"):
        yield (
            f"No weights were trained for {_counted(len(new), 'label')} ({', '.join(new)}). Posts "
            "were scored for those from the codebook's descriptions, with an untuned text encoder "
            f"{'and a language model ' * bool(settings['models'])}calibrated on these posts."
        )
    for role, model in settings["models"].items():
        calibration = f" (calibration: {model['calibration']})" if model.get("calibration") else ""
        yield f"The model in the role “{role}” was {model['name']}{calibration}."


def _sample(dataset: Dataset) -> Iterator[str]:
    blind = [row for row in dataset.sample if row.blind]
    if not blind:
        yield "No random sample was coded blind, so no share is corrected for the model's errors."
    else:
        least, most = (f"{f(row.probability for row in blind):.3g}" for f in (min, max))
        chances = f"probability {least}" if least == most else f"probabilities {least} to {most}"
        yield (
            f"A random sample of {_counted(len(blind), 'post')} (inclusion {chances}) was coded "
            "without sight of the model's labels. Shares marked as corrected, each with at least "
            "30 of these posts behind it, were estimated from the coders' labels, weighted by "
            "inverse probability and post-stratified by the model's label."
        )
        if tied := sum(bool(row.unsettled) for row in blind):
            yield f"Ties between coders, on {_counted(tied, 'post')}, were broken at random."
    codes = dataset.run.reviews.codes.values()
    if assisted := sum(all(code.kind == "assisted" for code in own) for own in codes):
        yield (
            f"{_counted(assisted, 'post')} {'was' if assisted == 1 else 'were'} reviewed with the "
            "model's labels in sight. Such a review replaces that post's labels, and corrects no "
            "estimate."
        )


def _agreement(dataset: Dataset) -> Iterator[str]:
    if not dataset.run.reviews:
        return
    # It needs numpy, which a report without codes does not load.
    from diplolens.evaluation.agreement import agreement_of

    found, names = agreement_of(dataset.catalogue), {x["id"]: x["name"] for x in dataset.labels}
    labels = ({PROPAGANDA: found.propaganda} if found.propaganda else {}) | found.labels
    if not any(own.posts for own in labels.values()):
        if found.coders:
            yield "No post was coded blind twice, so agreement between coders was not measured."
        return
    twice = max(own.posts for own in labels.values())
    yield f"There were {len(found.coders)} coders, and {_counted(twice, 'post')} had two or more."
    enough = {x: own for x, own in labels.items() if own.cases >= _FEWEST_CASES}
    alphas = [
        "{:.2f} for “{}” ({:.2f} to {:.2f})".format(own.alpha, names.get(x, x), *own.alpha_interval)
        for x, own in enough.items()
        if own.alpha is not None and own.alpha_interval
    ]
    if alphas:
        yield f"Krippendorff's alpha, with its 95% interval, was {', '.join(alphas)}."
    if rest := len(labels) - len(alphas):
        yield (
            f"It is not given for {_counted(rest, 'label')} with under {_FEWEST_CASES} cases, "
            "or with no variation."
        )
    against = [each.alpha for own in enough.values() for each in own.against_model.values()]
    if known := [alpha for alpha in against if alpha is not None]:
        yield f"Between a coder and the model, alpha ran from {min(known):.2f} to {max(known):.2f}."
    if found.disagreements:
        settled = sum(each.settled is not None for each in found.disagreements)
        yield (
            f"The coders disagreed on {_counted(len(found.disagreements), 'code')}, "
            f"of which we settled {settled or 'none'}."
        )


def _statistics(dataset: Dataset) -> Iterator[str]:
    yield (
        "Shares have 95% Wilson intervals for the effective sample size, with variances clustered "
        "by account unless a figure says otherwise. Differences have Newcombe's intervals, and "
        "their p-values are adjusted by Holm's method."
    )
    if __version__ != dataset.run.settings["version"]:
        yield f"The statistics are those of diplolens {__version__}."
