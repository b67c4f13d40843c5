"""The designs for the shipped perception model, and its results for each emotion. Usage: perception.py DATA"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from smilestream.networks.models import Models
from smilestream.signals.perception import PerceptionModel
from smilestream.training.rmmr.shape import MouthSpace, coordinates
from smilestream.training.rmmr.shipped import EMOTIONS, fit_votes, read_mouths


def main(data):
    mouths, votes, test = read_mouths(data / "ferplus/landmarks.npz")
    validation = ~test & (np.random.default_rng(0).random(len(mouths)) < 0.2)  # the file has no such part of its own
    fitting = ~test & ~validation
    for count in (3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, None):
        X = MouthSpace(count).fit(mouths[fitting]).transform(mouths) if count else coordinates(mouths)
        entropy = -fit_votes(X[fitting], votes[fitting]).score(X[validation], votes[validation])
        print(f"{f'{count} components' if count else 'Set B'}: validation cross-entropy {entropy:.3f}", flush=True)

    scores = MouthSpace().fit(mouths[~test]).transform(mouths)
    both = PerceptionModel(Models())(mouths[test]), fit_votes(scores[~test], votes[~test]).predict_proba(scores[test])
    shares = votes[test].to_numpy() / votes[test].to_numpy().sum(axis=1, keepdims=True)
    entropies = [-(shares * np.log(p)).sum(axis=1) for p in both]
    print("| Most votes | Test faces | Cross-entropy | Ranked first | AUC |\n|---|--:|--:|--:|--:|")
    for k, name in enumerate(EMOTIONS):
        own = shares.argmax(axis=1) == k
        cells = [
            [f"{entropy[own].mean():.2f}" for entropy in entropies],
            [f"{(p[own].argmax(axis=1) == k).mean():.0%}" for p in both],
            [f"{roc_auc_score(own, p[:, k]):.2f}" for p in both],
        ]
        print(f"| {name} | {own.sum():,} |", " | ".join("{} ({})".format(*pair) for pair in cells), "|")
    print(f"| All | {test.sum():,} | {entropies[0].mean():.3f} ({entropies[1].mean():.3f}) | | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
