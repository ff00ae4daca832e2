"""What an annotation's text says: that there is a seizure, that there is none, nothing of either, or something unclear.

Clinical notes mention seizures far more often than they mark one. So a label is taken only if all its words are known
to describe a seizure, and passed over only if it plainly speaks of something else. The rest is for the user to settle.
"""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

CELLS = " | "
"""What stands between the cells of a label that has several columns."""
NOTE = "note: "
"""What begins the cell of a column of notes, in which a reader may have taken the label back."""
LISTED = "seizure (listed)"
"""The label of a row in a list of nothing but seizures, or of one that a column flags as a seizure."""
NO_LABEL = "(no label)"
"""The label of a row that has none, where that leaves it unclear what the row is."""
NO_TIMES = "bckg (blank row)"
"""The label of a row that names a recording in a list of seizures, and has nothing else."""


class Meaning(Enum):
    SEIZURE = auto()
    BACKGROUND = auto()
    """Someone saw no seizure. Its `Claim` and its times tell in how much of the recording."""
    UNRELATED = auto()
    DOUBTFUL = auto()


class Claim(Enum):
    """The ways to say that there is no seizure, each with its words."""

    WHOLE = (
        r"no (sz|seizures?)( (seen|recorded|captured|noted|observed))? (in|during|throughout|on) "
        r"((the|this) )?((whole|entire) )?(recording|record|study|file|eeg)|seizure free (recording|record|study|eeg)"
    )
    CODE = "bckg"
    FINDING = "no seizures (recorded|captured)"
    SUMMARY = "seizure free|(no|without) seizures( (seen|noted|observed))?"
    DENIAL = "(no|non|without) ?(sz|seiz|seizures?)( (seen|recorded|captured|noted|observed))?"
    PATTERN = "background"


def _any(words: str) -> str:
    """A pattern for any one of these words. An underscore stands for a space."""
    return rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b"


_SEIZURE = _any(
    # The second line has the codes of the TUH corpus and the ILAE's abbreviations.
    r"szs? seiz seizures? ictal ictus absences? convulsions? status_epilepticus (tonic_)?clonic atonic "
    r"(fn|gn|sp|cp|ab|tn|cn|tc|at|my)sz s?gtcs?z? f?btcs? fias ncse ec?sz epileptic_spasms? "
    r"focal_(aware|impaired|motor|onset) (complex|simple)_partial"
)
_END = _any("ends? ended ending stops? stopped offset off over resolved ende fin fine")
_EDGE = f"{_any('onset starts? started begins? beginning on beginn debut inizio')}|{_END}"
_DESCRIPTION = _any(
    r"eeg electrographic(al)? electric(al)? electro (electro|sub)?clinical epileptic definite confirmed real true "
    r"habitual typical atypical brief short long prolonged subtle nocturnal febrile reflex first second third "
    r"(stim_)?induced provoked "
    r"focal multifocal partial generali[sz](ed|ation) secondar(y|ily) unknown unclassified complex simple "
    r"(un)?aware(ness)? impaired preserved (non_?|hyper|hypo|auto|dia)?motor hyperkinetic (non_?)?convulsive tonic "
    r"myoclonic gelastic autonomic sensory cognitive emotional behaviou?r(al)? arrest automatisms? versive "
    r"left right bilateral lateral mesial hemispher(e|ic) anterior posterior lobe hippocamp(al|us) insular? l r lt rt "
    r"(fronto|temporo|centro|parieto)?(frontal|temporal|central|parietal|occipital) fronto temporo centro parieto "
    r"amygdala cingulate thalam(ic|us) hz (poly)?spikes? waves? "
    r"event episode activity pattern discharge period phase type time label class mark(er)? annotation comment note "
    r"stimulus n a nr num(ber)? to of the with and in from during while sleep asleep awake s sec(onds)? min "
    r"(fp|af|f|fc|ft|c|t|cp|tp|p|po|o)z? foc gen"  # and electrodes
)
_KNOWN_WORD = re.compile(f"{_SEIZURE}|{_EDGE}|{_DESCRIPTION}")
_OBSERVATION = re.compile(
    _any(
        r"listed patient pt fell falls? head eyes? gaze face facial mouth lips? tongue arms? legs? hands? limbs? body "
        r"both side[ds]? upper lower turn(s|ing)? deviation version jerk(s|ing)? twitch(es|ing)? stiff(ening)? "
        r"shaking star(es?|ing) blinking smacking chewing bit(e|ing) posturing dystoni[ac] vocali[sz]ation cry "
        r"unresponsive confus(ed|ion) arousal aura tachycardia apno?ea desaturation incontinence signs? correlate "
        r"(post|pre)(ictal)? slow(ing)? suppression attenuation rhythmic fast low high voltage amplitude sharp "
        r"delta theta alpha beta gamma evol(ves|ving|ution) spread(s|ing)? propagation max(imal|imum)? regions? "
        r"diffuse follow(s|ed|ing) last(s|ed|ing) duration minutes? cluster n?rem wake(fulness)? drowsy "
        r"hyperventilation hv photic video witnessed at by "
        r"out bed good clear ok(ay)? yes checked verified reviewed agreed accepted seen visible"
    )
)
"""With the words that describe a seizure, all that a plain label may say after its comma."""
_CONTACT = re.compile(r"\b[A-Z]{1,4}'?\d+\b")
_MAYBE_A_SEIZURE = re.compile(
    _SEIZURE
    + "|"
    + _any(
        r"se[iz]{2}\w* siez\w* s[eiu]+z[eiu]*res? convuls\w* tonic myoclonic spasms? fas [cs]ps auras? "
        r"\w*anfall\w* crises? crisis? aanval (eeg|clinical|electrographic)_onset"
    )
    + "|发作|発作"
)
_NOUN = r"(?:szs?|seiz\w*|ictal|convulsions?|status epilepticus)\b"
_DENIED = _any(
    "an? any of for or evidence signs? further more other clear obvious definite true real associated underlying eeg "
    "electro electrographic electrical (electro|sub)?clinical epileptic focal generali[sz]ed"
)
_SOMETHING_ELSE = re.compile(
    "|".join(
        [
            # no electrographic seizure; no evidence of seizure; not a seizure
            rf"\b(no|not|without|nor|denies|negative for|free of|absence of) ({_DENIED} ){{0,4}}{_NOUN}",
            rf"\b(non|anti|pre|post|inter|peri|pseudo|psychogenic|functional|non ?epileptic) (epileptic )?{_NOUN}",
            rf"\b(before|after|since|between|prior to|(history|hx|risk) of|h o|false) (the |an? |last )*{_NOUN}",
            rf"\b{_NOUN} "
            + _any(
                r"free(dom)? like meds? medications? medicines? drugs? precautions? pads? protocol prophylaxis history "
                r"hx disorder diary log risk button (auto_?)?detect\w* alarms? alerts? probability burden threshold "
                r"interictal testing monitoring"
            ),
            rf"\b{_NOUN} (ruled out|excluded|not seen)\b|\babsence of\b",
            r"\b(tonic|myoclonic) (rem|emg|chin|muscle|activity|eye|eda)\b|\brem tonic\b",
            r"\b(sleep|hypnic) myoclonic\b",
        ]
    )
)
_HEDGE = re.compile(
    _any(
        r"no not non none neg(ative)? false poss(ible|ibly)? prob(able|ably)? (un)?likely maybe perhaps suspect(ed)? "
        r"susp(icious)? query questionable uncertain unsure unclear doubtful equivocal unconfirmed unreviewed "
        r"rejected deleted excluded ruled?_out vs versus or arti?e?facts? pnes psychogenic non_?epileptic mimic "
        r"history hx reported meds? medications? precautions? button detect\w* auto(matic)? persyst bckg background "
        r"absent denied dismissed cancell?ed retracted withdrawn removed discarded ignored? invalid wrong error fp "
        r"duplicate test simulated candidate predicted algorithm pending tbc tbd to_be_(reviewed|confirmed) "
        r"functional dissociative pseudo nes pnea yesterday ago last_(one|night|week|month|year) at_home"
    )
)
_NO_SUCH_EVENT = re.compile(
    r"(?i)(seizures?|sz) ?[:=]\s*(0|n|n/?a)\s*$|\b(0|zero) seizures|seizures\W*0\b"
    r"|\b(s|sec|min|time) (to|from) (the )?(seizure|sz)|(seizure|sz) in \d+ ?(s|sec|min)\b"
)
"""A count of none, or a time until a seizure. All their words may describe one, and only digits and order tell."""
_VAGUE = re.compile(r"se|fits?|epilep(sy|tic)|(typical|habitual|epileptic) (event|episode|spell|attack)")
"""As a whole label, these may well be a lab's word for a seizure."""
_SHORTHAND = re.compile(r"(?i)\?|\b(r\W?o|s/p|c/[of])\b")  # rule out, status post, complains of, concern for
_HARMLESS_DENIAL = re.compile(
    r"\b(no|without) (\w+ )?(clinical|motor|response)\b|\b(not|non) (respon\w+|motor|convulsive)"
)
_ROUTINE = re.compile(
    r".*\barti?e?facts?\b.*|bad\b.*|noise|impd|impedances?( \w+)?|((artf|eyem|eybl|musc|chew|shiv|elpp|elec|null) ?)+"
    r"|(eyes?|lights?) (open|closed|on|off)|a?sleep( stage)?( \w\w?)?|a?wake|drowsy|n?rem|n[123]|inter ?ictal|spsw"
    r"|photic( \w+)?|hyperventilation|montage|recording (start|stop|end)s?"
)
"""Artefacts, states and the course of a recording, with the codes of MNE and of the TUH corpus."""
_SZCORE_CODE = re.compile(r"sz[_-](foc|gen|uon)([_-]\w+)*($| \|)")
_CLAUSES = re.compile(
    r"[,;:()\[\]|]|\s[-–—]+\s|\.\s|(?<=\w\w)/(?=\w\w)|\s(?:with|followed by|then)\s|\s(?=without\s)", re.IGNORECASE
)


def meaning_of(label: str, chosen: Sequence[str] = ()) -> Meaning:
    """`chosen` has the user's `--seizure-label`s. With any, no other label marks a seizure, and nothing is doubtful."""
    meaning = _plain_meaning(label)
    if not chosen or (meaning is Meaning.SEIZURE and label.startswith(LISTED)):
        return meaning
    if any(is_chosen(label, pattern) for pattern in chosen):
        return Meaning.BACKGROUND if meaning is Meaning.BACKGROUND and "*" in "".join(chosen) else Meaning.SEIZURE
    return meaning if meaning is Meaning.BACKGROUND else Meaning.UNRELATED


def is_chosen(label: str, pattern: str) -> bool:
    """`seizure` also chooses `Seizure 2` and `seizure onset`, and `seizure onset` chooses the end that goes with it."""
    wanted = re.compile(".*".join(map(re.escape, " ".join(pattern.casefold().split()).split("*"))))
    cells = {label, *label.split(CELLS)}
    if any(wanted.fullmatch(" ".join(cell.casefold().split())) for cell in cells):
        return True
    if re.search(r"[\d?*]", pattern) or not (stem := _without_edge(pattern)):
        return False
    alike = [cell for cell in cells if "?" not in cell and _without_edge(cell) == stem]
    return any(map(marks_end, alike)) if marks_edge(pattern) else bool(alike)


def marks_edge(label: str) -> bool:
    """Whether this marks the moment at which something starts or ends."""
    return bool(re.search(_EDGE, _words(_main_clause(label))))


def marks_end(label: str) -> bool:
    return bool(re.search(_END, _words(_main_clause(label))))


def is_routine(label: str) -> bool:
    """Whether this cannot be a lab's own word for a seizure, as `event` or `spike-wave` can."""
    return _plain_meaning(label) is Meaning.UNRELATED and bool(_ROUTINE.fullmatch(_words(label.split(CELLS)[0])))


@lru_cache(maxsize=4096)
def claim_of(label: str) -> Claim | None:
    """How a label says that there is no seizure, if it does. A further clause may narrow it, as `so far` does."""
    if _plain_meaning(label) is not Meaning.BACKGROUND:
        return None
    first, *more = filter(None, map(_words, _clauses(label)))
    claim = next(claim for claim in Claim if re.fullmatch(claim.value, first))
    return Claim.DENIAL if more and claim in (Claim.WHOLE, Claim.FINDING, Claim.SUMMARY) else claim


def mentions_seizure(label: str) -> bool:
    return bool(_MAYBE_A_SEIZURE.search(_words(label)))


@lru_cache(maxsize=4096)
def _plain_meaning(label: str) -> Meaning:
    if label.startswith(NO_LABEL):
        return Meaning.DOUBTFUL
    clauses = [words for clause in _clauses(label) if (words := _words(clause))]
    remains = [_SOMETHING_ELSE.sub("#", clause) for clause in clauses]
    if not any(map(_MAYBE_A_SEIZURE.search, remains)):
        if clauses and any(re.fullmatch(claim.value, clauses[0]) for claim in Claim) and "?" not in label:
            return Meaning.BACKGROUND
        if _VAGUE.fullmatch(" ".join(clauses)):
            return Meaning.DOUBTFUL
        return Meaning.SEIZURE if clauses in (["focal"], ["generalized"], ["generalised"]) else Meaning.UNRELATED
    for index, clause in enumerate(clauses):
        if not (_only_describes(clause) or (index == 0 and _SZCORE_CODE.match(label))):
            break
        if re.search(_SEIZURE, clause):
            # Other columns may be in any words, but must not take the seizure back.
            rest = _HARMLESS_DENIAL.sub("", " ".join(clauses[index + 1 :]))
            is_hedged = _SHORTHAND.search(label) or _NO_SUCH_EVENT.search(label) or _HEDGE.search(rest)
            return Meaning.DOUBTFUL if is_hedged or _says_more(label, clause) else Meaning.SEIZURE
    return Meaning.DOUBTFUL


def _says_more(label: str, main: str) -> bool:
    """Whether this clause's cell, or a note, has unknown words besides. No list holds every way to retract a mark."""
    cell = next((cell for cell in label.split(CELLS) if main in map(_words, _clauses(cell))), label)
    cell = ", ".join([cell, *(other for other in label.split(CELLS) if other.startswith(NOTE))])
    others = (_words(_CONTACT.sub("", clause)) for clause in _clauses(cell) if _words(clause) != main)
    return not all(_only_describes(_OBSERVATION.sub("", _HARMLESS_DENIAL.sub("", words))) for words in others)


def _clauses(label: str) -> list[str]:
    numbered = re.sub(r"(?i)\bno\.? ?(?=\d)", "", unicodedata.normalize("NFKC", label[:500]))  # as in seizure no. 3
    return _CLAUSES.split(numbered)


def _only_describes(words: str) -> bool:
    return not _KNOWN_WORD.sub("", words).strip()


def _main_clause(label: str) -> str:
    """In `seizure, lights off` the second clause marks no end; in `seizure: end` it does."""
    kept = [clause for clause in _clauses(label) if _only_describes(_words(clause))]
    return " ".join(kept) if any(map(mentions_seizure, kept)) else label


def _without_edge(label: str) -> str:
    return " ".join(re.sub(_EDGE, "", _words(label)).split())


def _words(text: str) -> str:
    """Lower-case words with single spaces between, without digits or signs: SeizureOnset_2 gives `seizure onset`."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", text)
    )
    return " ".join(re.findall(r"[^\W\d_]+", spaced.casefold()))
