"""What a study has found, in sentences."""

import numpy as np

from smilestream.signals.mouth import CORNERS, MOUTH_POINTS, SCORES
from smilestream.training.rmmr.stimuli import PCS, XY
from smilestream.training.rmmr.study import Fit, Study, Term, constant_features
from smilestream.usage.errors import listed

_SETS = {"A": "design levels", "B": "60 mouth coordinates", "C": "three components of mouth shape"}
_MOST_TOLD = 5


def set_name(fit: Fit) -> str:
    return " + ".join(f"{part} ({_SETS[part]})" if part in _SETS else part for part in fit.features.name.split("+"))


def term_name(study: Study, name: str) -> str:
    features = study.best.features
    if name in PCS and features.of_mouths:
        return f"{name} ({SCORES[PCS.index(name)]})"
    if name in XY and features.of_mouths:
        upward, point = divmod(XY.index(name), MOUTH_POINTS)
        place = "a corner" if point in CORNERS else "the lower lip" if point < CORNERS[1] else "the upper lip"
        return f"{name} ({'height' if upward else 'sideways position'} on {place})"
    return "differences between raters" if name == "rater" else name.replace(":", " × ")


def ranked(study: Study) -> list[tuple[Term, int]]:
    """The kept terms from the most important down, each with its row of the importances."""
    kept, importance = [term for term in study.terms if term.effects], study.importance
    order = np.argsort(-importance.estimate[: len(kept), -1]).tolist() if importance else []
    return [(kept[row], row) for row in order]


def fitted(study: Study) -> list[str]:
    ratings, best, emotions = study.ratings, study.best, study.ratings.all_emotions
    by = "" if ratings.rater is None else f" by {len(set(ratings.rater))} raters"
    traits = list(best.rows.values)[best.features.values.shape[1] :]
    return [
        f"The data are {len(ratings.counts):,} ratings of {len(set(ratings.stimulus)):,} stimuli{by}. {ratings.how}.",
        f"The model predicts which of {len(emotions)} emotions ({', '.join(emotions)}) is picked, from "
        f"features of the stimulus{f' and of the rater ({listed(traits)})' if traits else ''}.",
    ]


def winner(study: Study) -> list[str]:
    best, count, unseen = study.best, len(study.fits), f"{study.held.plural} that it had not seen"
    if best.tuned_by == "none":
        return [
            f"No model won. With {listed(list(dict.fromkeys(map(set_name, study.fits))))}, none predicted {unseen} "
            "clearly better than how often each emotion is picked overall, so the result has no feature."
        ]
    own, none = best.score.cross_entropy, best.held_out.frequencies.cross_entropy
    gain, error = best.score.gain(best.held_out.frequencies)
    lines = [
        f"{f'Of {count} models, the winner' if count > 1 else 'It'} uses {set_name(best)}, with the "
        f"{best.model.penalty.upper()} penalty. For {unseen}, it typically gave the emotion that was picked a "
        f"probability of {np.exp(-own):.1%}, against {np.exp(-none):.1%} without any feature (cross-entropy {own:.3f} "
        f"against {none:.3f}, a gain of {gain:.3f} with a standard error of {error:.3f})."
    ]
    if second := min((f for f in study.fits if f is not best), key=lambda f: f.score.cross_entropy, default=None):
        lead, rival = best.score.gain(second.score)[0], f"{set_name(second)} with {second.model.penalty.upper()}"
        margin = "more than chance" if best.score.beats(second.score) else "within chance, so either will do"
        lines.append(
            f"The next best, {rival}, is {lead:.3f} behind, which is {margin}."
            if lead >= 0
            else f"Set {rival} is {-lead:.3f} ahead, but that is within chance, and it is much harder to interpret."
        )
    return lines


def _largest_move(study: Study, term: Term) -> str:
    assert term.probabilities
    emotion = int(np.ptp(term.probabilities.estimate, axis=0).argmax())
    p = term.probabilities.estimate[:, emotion]
    if np.ptp(p) < 0.01:
        return "Yet by itself it moves no emotion by as much as 1% of the picks."
    return (
        f"It moves {study.ratings.emotions[emotion]} most: from {p.min():.0%} of the picks where it is "
        f"{term.labels[p.argmin()]} to {p.max():.0%} where it is {term.labels[p.argmax()]}."
    )


def features(study: Study) -> list[str]:
    if not (importance := study.importance):
        return []

    def share(row: int) -> str:
        low, high = np.clip([importance.low[row, -1], importance.high[row, -1]], 0, 1)
        return f"{max(importance.estimate[row, -1], 0):.0%} of the variation (95% interval {low:.0%} to {high:.0%})"

    lines: list[str] = []
    clear = [(term, row) for term, row in ranked(study) if term.is_clear]
    for term, row in clear[:_MOST_TOLD]:
        rank = "" if lines else " most"
        lines.append(f"{term_name(study, term.name)} matters{rank}, with {share(row)}. {_largest_move(study, term)}")
    others = {
        "These matter too, but less": [term for term, _ in clear[_MOST_TOLD:]],
        "Kept, but without a clear effect of their own": [t for t, _ in ranked(study) if not t.is_clear],
        "Dropped, as they add nothing": [term for term in study.terms if not term.effects],
    }
    lines += [f"{words}: {listed([term.name for term in terms])}." for words, terms in others.items() if terms]
    if len(study.best.model.raters_):
        lines.append(f"Differences between raters make up {share(-1)}.")
    return lines


def cautions(study: Study) -> list[str]:
    best, notes = study.best, []
    if constant := constant_features(best.rows.values):
        notes.append(f"Constant, and so without effect: {listed(constant)}.")
    if len(best.model.kept_) and best.score.gain(best.held_out.frequencies)[0] <= 0:
        notes.append(
            f"Tuned by {best.tuned_by.upper()}, as asked, this model predicts new {study.held.plural} no better than "
            "one without features. Don't interpret it: use --tune cv."
        )
    if best.features.of_mouths == "B" and len(best.model.kept_):
        notes.append(
            "Neighbouring coordinates move together, so their separate effects mean little. Set C is easier to read."
        )
    if best.model.stopped_ and best.model.best_ is best.model.path_[-1]:
        notes.append(f"No weaker penalty could be tried, as {best.model.stopped_}.")
    return notes
