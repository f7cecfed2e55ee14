"""The stages that make data directories and trial lists."""

import io
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import soundfile

from svtool.arrays import Floats, keyed_random
from svtool.compute.progress import progress
from svtool.corpus import preparers
from svtool.corpus.audio import Audio, duration
from svtool.corpus.data import Utterance, read_data
from svtool.corpus.lists import format_rows
from svtool.corpus.pairing import pair_up
from svtool.corpus.trials import write_trials
from svtool.corpus.writing import write_data
from svtool.errors import SvtoolError
from svtool.options.base import PathLike
from svtool.options.data import PrepareOptions, SubsetOptions, TrialsOptions, VoicesOptions
from svtool.output import write_bytes, write_text
from svtool.stages.base import stage, subset_rows

log = logging.getLogger(__name__)


def _write_audio(path: Path, samples: Floats, rate: int) -> Audio:
    soundfile.write(encoded := io.BytesIO(), samples, rate, format="WAV")
    if not path.is_file() or path.read_bytes() != encoded.getvalue():
        write_bytes(path, encoded.getvalue())
    return Audio(str(path))


def _write_corpus(corpus: preparers.Corpus, out: Path) -> None:
    def paper(name: str) -> str:
        return (
            f" (the paper has {corpus.paper_counts[name]:,})" if name in corpus.paper_counts else ""
        )

    written = {
        name: _write_audio(out / "wav" / f"{name.lstrip('/')}.wav", *samples())
        for name, samples in progress(corpus.to_write.items(), "writing audio")
    }
    for name, utterances in corpus.sets.items():
        if utterances:
            write_data(
                out / name, [replace(u, audio=written.get(u.id, u.audio)) for u in utterances]
            )
        speakers = len({u.speaker for u in utterances} - {""})
        log.info(
            "%s: %d speakers, %s utterances%s", name, speakers, f"{len(utterances):,}", paper(name)
        )
    for name, rows in corpus.tables.items():
        write_text(out / name, format_rows(rows))
    for name, trials in corpus.trials.items():
        write_trials(out / name, trials)
        log.info("%s: %s trials%s", name, f"{len(trials):,}", paper(name))


@stage(writes="out", not_a_path="corpus")
def prepare(
    corpus: str, root: PathLike, out: PathLike, options: PrepareOptions = PrepareOptions()
) -> None:
    """Writes a data directory below `out` for each of the corpus's sets, with its trials."""
    if corpus not in preparers.NAMES:
        raise SvtoolError(f"CORPUS is one of {', '.join(preparers.NAMES)}; not {corpus}.")
    preparer = import_module(f"{preparers.__name__}.{corpus}")
    _write_corpus(preparer.prepare(Path(root), options), Path(out))


@stage(writes="out")
def make_voices(out: PathLike, options: VoicesOptions = VoicesOptions()) -> None:
    """Writes synthetic recordings, with the data directories `train` and `eval`."""
    from svtool.corpus import voices

    sets: dict[str, list[Utterance]] = {"train": [], "eval": []}
    to_write: dict[str, Callable[[], tuple[Floats, int]]] = {}
    for number in range(options.speakers):
        speaker, rng = f"voice{number:02}", keyed_random(options.seed, number)
        voice, microphones = voices.Voice.draw(rng), [voices.draw_microphone(rng) for _ in range(3)]
        for take in range(options.utterances):
            name, session = f"{speaker}-{take:02}", take % len(microphones)
            to_write[name] = partial(voice.speak, options.seconds, microphones[session], rng)
            own = sets["eval" if number % 3 == 2 else "train"]
            own.append(Utterance(name, speaker, Audio(""), session=str(session)))
    _write_corpus(
        preparers.Corpus(sets, {"eval/trials": pair_up(sets["eval"])}, to_write=to_write), Path(out)
    )


def _drawn(names: list[str], count: int, seed: int) -> set[str]:
    return set(sorted(names, key=lambda name: keyed_random(seed, name).random())[:count])


def _cut(audio: Audio, seconds: float) -> Audio:
    return audio if duration(audio) <= seconds else replace(audio, end=audio.start + seconds)


@stage(writes="out")
def subset_data(data: PathLike, out: PathLike, options: SubsetOptions = SubsetOptions()) -> None:
    """Writes a data directory with some of the utterances. Commands are copied, not run."""
    everyone = kept = read_data(data, allow_commands=True)
    if options.subset:
        kept = [kept[row] for row in subset_rows(options.subset, [u.id for u in kept], data)]
    if options.gender:
        if unknown := [u.speaker or u.id for u in kept if not u.gender]:
            raise SvtoolError(
                f"--gender needs spk2gender, and {data} has no gender for {unknown[0]}."
            )
        kept = [u for u in kept if u.gender == options.gender]
    if options.speaker_list:
        known = sorted({u.speaker for u in everyone})
        listed = {known[row] for row in subset_rows(options.speaker_list, known, data)}
        kept = [u for u in kept if u.speaker in listed]
    members = defaultdict(list)
    for u in kept:
        members[u.speaker].append(u.id)
    if (options.speakers or 0) > len(members):
        raise SvtoolError(
            f"--speakers {options.speakers} is more than the {len(members)} there are."
        )
    speakers = (
        _drawn(list(members), options.speakers, options.seed) if options.speakers else members
    )
    groups = [members[speaker] for speaker in speakers]
    ids = set().union(
        *(
            _drawn(g, options.per_speaker, options.seed) if options.per_speaker else g
            for g in groups
        )
    )
    kept = [u for u in everyone if (u.id in ids) != options.invert]
    if options.first_seconds:
        if commands := [u.id for u in kept if u.audio.command and u.audio.end is None]:
            raise SvtoolError(f"--first-seconds needs each length, and {commands[0]} is a command.")
        kept = [replace(u, audio=_cut(u.audio, options.first_seconds)) for u in kept]
    write_data(out, kept)
    log.info("Kept %s of %s utterances.", f"{len(kept):,}", f"{len(everyone):,}")


@stage(writes="out")
def combine_data(data: Sequence[PathLike], out: PathLike) -> None:
    """Writes one data directory with the utterances of several. Equal labels mean one speaker."""
    found: dict[str, tuple[PathLike, Utterance]] = {}
    for folder in data:
        for u in read_data(folder, allow_commands=True):
            earlier, same = found.setdefault(u.id, (folder, u))
            if (same.speaker, same.audio) != (u.speaker, u.audio):
                raise SvtoolError(
                    f"{u.id} has different audio or speakers in {earlier} and in {folder}."
                )
    _write_corpus(preparers.Corpus({".": [u for _, u in found.values()]}), Path(out))


@stage(writes="trials")
def make_trials(data: PathLike, trials: PathLike, options: TrialsOptions = TrialsOptions()) -> None:
    """Writes a labelled trial list: every pair in the data, or each enrolment against each test."""
    test = read_data(data, allow_commands=True)
    enrol = read_data(options.enrol, allow_commands=True) if options.enrol else None
    rules = options.thin, options.same_session, options.cross_gender
    if enrol and options.by_speaker:
        heard = {(u.speaker, u.id if options.same_session else u.session or u.id) for u in enrol}
        test = [
            u
            for u in test
            if (u.speaker, u.id if options.same_session else u.session or u.id) not in heard
        ]
        enrol = list({u.speaker: replace(u, id=u.speaker, session="") for u in enrol}.values())
    made = pair_up(enrol, test, *rules) if enrol else pair_up(test, None, *rules)
    if not test or made.targets is None or not made.targets.any():
        raise SvtoolError(
            f"{data} gives no target trial: no speaker has two sessions. See --same-session."
        )
    write_trials(trials, made)
    log.info("%s trials, of which %s are targets", f"{len(made):,}", f"{made.targets.sum():,}")
