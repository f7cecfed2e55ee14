"""The columns that a text list should have, and what a header row may call them."""

from dataclasses import dataclass
from typing import Literal

# For each column, its headings in lower case and without punctuation. Earlier ones are preferred.
HEADINGS = {
    "utterance": "utt utterance uttid utteranceid segment segmentid id key name file filename "
    "recording recordingid recoid wavid",
    "recording": "recording recordingid reco recoid rec recid wavid file",
    "speaker": "spk speaker spkid speakerid clientid person talker label voxceleb1id voxceleb2id",
    "path": "path wav wavpath wavfile audio audiopath audiofile audiofilepath file filepath filename location",
    "start": "start begin starttime begintime from offset",
    "end": "end stop endtime to",
    "channel": "channel side",
    "gender": "gender sex",
    "name": "name vggface1id vggface2id",
    "session": "session sessionid chapter",
    "duration": "duration dur seconds length",
    "model": "model modelid enrol enroll enrolid enrollid spk speaker spkid speakerid",
    "enrol": "enrol enroll enrolment enrollment enrolid enrollid model modelid utt1 id1 file1 path1 "
    "speaker reference known",
    "test": "test testid segment segmentid probe utt2 id2 file2 path2 utt utterance questioned",
    "label": "label key target targettype istarget type truth answer class same",
    "score": "score scores llr similarity",
    "condition": "condition conditions",
    "system": "system",
    "set": "set",
    "metric": "metric",
    "value": "value",
}
ALL_HEADINGS = frozenset(" ".join(HEADINGS.values()).split())


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of list.

    Attributes:
        columns: Their names, which are keys of HEADINGS, in the order of a list with no header.
        required: How many of the first columns every row must have.
        last: What the last column holds: one "field"; "text", which is the rest of the line with
            its spaces; or "many" fields.
        named_only: Further columns, which a list has only if its header names them.
    """

    columns: tuple[str, ...]
    required: int
    last: Literal["field", "text", "many"] = "field"
    named_only: tuple[str, ...] = ()

    def fits(self, count: int) -> bool:
        """Whether a row may have this many fields."""
        return self.required <= count and (self.last == "many" or count <= len(self.columns))

    def __str__(self) -> str:
        """The row as an error shows it, such as `enrol test [label]`."""
        words = list(self.columns[: self.required])
        words += [f"[{column}]" for column in self.columns[self.required :]]
        if self.last == "many":
            words.append("...")
        return " ".join(words)
