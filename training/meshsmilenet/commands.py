"""`extract`, `fit`, `evaluate` and `export`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from smilestream.cli import Device, DeviceName
from smilestream.system.threads import usable_cores
from smilestream.usage.console import counting, say
from smilestream.usage.errors import SmilestreamError

if TYPE_CHECKING:
    from smilestream.training.meshsmilenet.recipes import Recipe

PresetName = StrEnum("PresetName", ["small", "paper"])
Dataset = Annotated[Path, Argument(help="The folder that extract wrote.")]
Run = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The run's folder. A stopped run resumes.")]
Preset = Annotated[PresetName, Option(help="small is the shipped design; paper is the paper's network and recipe.")]
Epochs = Annotated[int | None, Option(min=1, help="[default: the preset's]")]
Seed = Annotated[int | None, Option(min=0, help="[default: 0]")]
Rate = Annotated[float | None, Option(metavar="HZ", min=1, max=30, help="Steps a second.  [default: the preset's]")]
StartFrom = Annotated[
    str | None, Option("--from", metavar="MODEL", help="Fine-tune 'shipped', a run or an exported folder.")
]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Processes.  [default: one a core]")]


def extract(
    source: Annotated[
        Path, Argument(help="A table of path, label and subject; a UvA-NEMO folder; or the authors' arrays.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The dataset's folder. Finished clips are kept.")
    ],
    jobs: Jobs = None,
    array_size: Annotated[tuple[int, int], Option(metavar="W H", help="For .npy files: their videos' size.")] = (
        1920,
        1080,
    ),
    array_rate: Annotated[
        float | None, Option(metavar="HZ", min=2, help="For .npy files: their frames a second.")
    ] = None,
    copies: Annotated[int, Option(metavar="N", min=0, max=20, help="Degraded copies of each video, to train on.")] = 3,
    others: Annotated[Path | None, Option(metavar="TABLE", help="Clips of other expressions, to train on.")] = None,
) -> None:
    """Find the landmarks of labelled smile clips."""
    from smilestream.training.meshsmilenet import extract as extraction

    with counting("Extracting") as show:
        form = extraction.ArrayFormat(*array_size, array_rate)
        count, faceless, errors = extraction.extract(source, others, output, jobs or usable_cores(), form, copies, show)
    for name in faceless:
        say(f"no face: {name}")
    for error in errors:
        say(error, error=True)
    say(f"{count} clips, {len(faceless)} without a face -> {output}")
    if errors:
        raise typer.Exit(1)


def _recipe(
    run: Path, name: PresetName, epochs: int | None, seed: int | None, rate: float | None, start_from: str | None
) -> tuple[Recipe, Path | None]:
    """A run keeps the recipe that it began with, and a fine-tuned model its design, though the preset may change."""
    from smilestream.training.meshsmilenet.checkpoint import find_weights, load_checkpoint
    from smilestream.training.meshsmilenet.recipes import PRESETS, at_rate
    from smilestream.training.meshsmilenet.runs import run_recipe

    recipe, weights = PRESETS[name.value], find_weights(start_from) if start_from else None
    if weights:
        theirs = load_checkpoint(weights)[1]
        if theirs.preset != name or rate not in (None, theirs.config.rate_hz):
            options = f"--preset {theirs.preset} --rate {theirs.config.rate_hz:g}"
            raise SmilestreamError(f"{weights} can only be fine-tuned as it was made, with {options}")
        recipe = replace(theirs, learning_rate=recipe.learning_rate / 4, seed=recipe.seed)
    if (begun := run_recipe(run)) and begun.preset == name:
        recipe = begun
    if rate:
        recipe = replace(recipe, config=at_rate(recipe.config, rate, same_duration=recipe.config.motion))
    return replace(recipe, epochs=epochs or recipe.epochs, seed=recipe.seed if seed is None else seed), weights


def fit(
    dataset: Dataset,
    output: Run,
    preset: Preset = PresetName["small"],
    epochs: Epochs = None,
    seed: Seed = None,
    rate: Rate = None,
    start_from: StartFrom = None,
    device: Device = DeviceName["auto"],
) -> None:
    """Train MeshSmileNet on all the clips."""
    from smilestream.training.meshsmilenet import fit as fitting
    from smilestream.training.meshsmilenet.clips import read_dataset, read_others
    from smilestream.training.meshsmilenet.examples import make_examples
    from smilestream.training.meshsmilenet.report import learning_curves
    from smilestream.training.meshsmilenet.runs import claim_run

    (recipe, weights), clips = _recipe(output, preset, epochs, seed, rate, start_from), read_dataset(dataset)[1]
    fitting.torch_device(device.value)
    claim_run(output, dataset, recipe, weights)
    with counting("Training") as show:
        examples = make_examples(clips + read_others(dataset), recipe)

        def on_epoch(losses: list[float]) -> None:
            show(len(losses), recipe.epochs)
            say(f"epoch {len(losses)} of {recipe.epochs}: loss {losses[-1]:.4f}")
            learning_curves([losses]).savefig(output / "learning_curve.png")

        fitting.fit(examples, recipe, output, device.value, weights, on_epoch)
    smiles = sum(example.clip.spontaneous is not None for example in examples)
    say(f"trained on the {smiles} of {len(clips)} clips in which a smile was found -> {output}")


def evaluate(
    dataset: Dataset,
    output: Run,
    preset: Preset = PresetName["small"],
    epochs: Epochs = None,
    seed: Seed = None,
    rate: Rate = None,
    start_from: StartFrom = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Results by this column.  [default: gender]")] = None,
    against: Annotated[list[Path] | None, Option(metavar="RUN", help="A paired test against this run.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Also run the paper's ablations.")] = False,
    jobs: Jobs = None,
    device: Device = DeviceName["auto"],
) -> None:
    """Cross-validate by person, and write a report."""
    from smilestream.research.sheets import key
    from smilestream.training.meshsmilenet.baseline import baseline_probabilities
    from smilestream.training.meshsmilenet.clips import read_dataset
    from smilestream.training.meshsmilenet.crossvalidate import cross_validate
    from smilestream.training.meshsmilenet.recipes import ablated
    from smilestream.training.meshsmilenet.report import write_report
    from smilestream.training.meshsmilenet.runs import read_scores

    (recipe, weights), (table, clips) = _recipe(output, preset, epochs, seed, rate, start_from), read_dataset(dataset)
    groups = [key(column) for column in by] if by else [column for column in table if column == "gender"]
    if missing := [column for column in groups if column not in table]:
        raise SmilestreamError(f"{dataset} has no column {missing[0]!r}. It has: {', '.join(table)}")
    rivals = {run: read_scores(run).set_index("path")["p_spontaneous"] for run in against or []}
    if strangers := [run for run, p in rivals.items() if set(p.index) != set(table["path"])]:
        raise SmilestreamError(f"{strangers[0]} scored other clips, so it can't be paired with this run")

    def run(name: str, variant: Recipe, folder: Path, start: Path | None = None) -> tuple:
        with counting(name) as show:
            return cross_validate(dataset, variant, folder, device.value, jobs or usable_cores(), start, show)

    scores, folds = run("Folds", recipe, output, weights)
    ours = scores["p_spontaneous"]
    others = {f"{rival}, against the model": (ours, scores["path"].map(p)) for rival, p in rivals.items()}
    reference, against_what = ours, "the model"
    for name, variant in ablated(recipe).items() if ablations else ():
        theirs = run(name, variant, output / "ablations" / name.replace(" ", "-"))[0]["p_spontaneous"]
        others[f"{name}, against {against_what}"] = (reference, theirs)
        if name == "mesh only":
            reference, against_what = theirs, name
    for name, value in write_report(
        output, recipe, scores, folds, baseline_probabilities(clips), groups, others
    ).items():
        say(f"{name}: {value}")
    say(f"-> {output / 'report.html'}")


def export(
    run: Annotated[Path, Argument(help="The folder that fit wrote, and evaluate too for a calibrated model.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to give to --models.")],
) -> None:
    """Write a trained model as ONNX, calibrated on the run's out-of-fold scores."""
    from smilestream.training.meshsmilenet import export as exporting
    from smilestream.training.meshsmilenet.checkpoint import CHECKPOINT, load_checkpoint
    from smilestream.training.meshsmilenet.metrics import fit_calibration
    from smilestream.training.meshsmilenet.runs import SCORES, read_scores

    model, recipe, state = load_checkpoint(run / CHECKPOINT)
    if len(state["losses"]) < recipe.epochs:
        raise SmilestreamError(
            f"{run} stopped at epoch {len(state['losses'])} of {recipe.epochs}: run fit again to finish it"
        )
    calibration = fit_calibration(read_scores(run)) if (run / SCORES).exists() else None
    exporting.export(model, recipe, output, calibration)
    if calibration is None:
        say(f"It is not calibrated, so it gives scores and no verdicts. Run evaluate into {run} and export again.")
    elif calibration[0] == 0:
        say("It did no better than chance on unseen people, so every verdict will be uncertain.")
    say(f"-> {output}")
