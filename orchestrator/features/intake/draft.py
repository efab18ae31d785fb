"""A thread -> every guess that a case is made of."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from orchestrator.features.intake import completion, prompt, symptom
from orchestrator.features.intake.blocks import blocks_of
from orchestrator.features.intake.clues import Clue, clues_in
from orchestrator.features.intake.conditions import Conditions, conditions_in
from orchestrator.features.intake.dialect import language_of
from orchestrator.features.intake.names import needed_by
from orchestrator.features.intake.pieces import Piece, Splitter, Text
from orchestrator.features.intake.pins import Guess, Pins
from orchestrator.features.intake.programs import Assembler, Program
from orchestrator.features.intake.thread import Post, Thread
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Language

Decoder = Callable[[Sequence[str]], Iterable[Clue | str]]
"""Reads the slugs in the posts' stack traces. A string says what it could not read."""

_NO_PROGRAM = (
    "no Python or Julia program was found in the report."
    " If it has one, put it in a fence tagged python or julia;"
    " for output alone, there is `repro classify`"
)
_UNRELEASED = re.compile(
    r"(?:Pkg\.add|PackageSpec)\([^()]{0,300}\b(?:rev|url|path) ?=|Pkg\.develop\("
)


@dataclass(frozen=True)
class DraftVariant:
    program: Program
    moves: tuple[Guess, ...]
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    thread: Thread
    language: Language
    program: Program
    bug: symptom.ReportedFailure | None
    runtime: Guess
    packages: tuple[Guess, ...]
    companions: tuple[Guess, ...]
    as_of: date | None
    dated_by: str
    variants: tuple[DraftVariant, ...]
    missing: tuple[str, ...]
    """What could not be found, or used."""
    conditions: Conditions = field(default_factory=Conditions)


def _texts(pieces: Iterable[Piece]) -> str:
    return "\n".join(piece.text for piece in pieces if isinstance(piece, Text))


def _about_versions(piece: Piece) -> str:
    """Of a program, only what declares versions: `scale = 1.5` is not one."""
    if isinstance(piece, Text):
        return piece.text
    marks = ("#", "Pkg.", "PackageSpec", "__version__")
    return "\n".join(
        line
        for line in piece.source.splitlines()
        if not piece.certain or any(m in line for m in marks)
    )


def _amended(program: Program, language: Language, post: Sequence[Piece]) -> Program:
    source = program.source
    if program.parts[-1].code.typed and program.sound:
        source = prompt.as_script(source, language, _texts(post) if program.failure else "")
    return replace(program, amended=completion.completed(source, language))


def _main(programs: Sequence[Program]) -> Program:
    """The first that fails in the first post that has any.

    Reports often show what works before what does not.
    """
    opening = [each for each in programs if each.post == programs[0].post]
    return min(opening, key=lambda each: (not each.failure, bool(each.said_to_work)))


def _bug(
    main: Program, programs: Sequence[Program], posts: Sequence[Sequence[Piece]], title: str
) -> symptom.ReportedFailure | None:
    """The output may come before the program, or in a later post that answers a question."""
    claimed = {each.post for each in programs if each is not main and each.failure}
    order = [
        main.post,
        *(post for post in range(len(posts)) if post != main.post and post not in claimed),
    ]
    shown = (symptom.in_output(_texts(posts[post])) for post in order)
    return (
        main.failure
        or next(filter(None, shown), None)
        or symptom.in_prose(f"{title}\n{_texts(posts[main.post])}")
    )


def _date(posts: Sequence[Post], main: Program, as_of: date | None) -> tuple[date | None, str]:
    if as_of:
        return as_of, "from --as-of"
    dated = next((post for post in (*posts[main.post :: -1], *posts) if post.day), None)
    return (dated.day, f"guessed from the report: {dated.dated_by}") if dated else (None, "")


def _unused(
    main: Program, language: Language, splitter: Splitter, assembler: Assembler
) -> Iterator[str]:
    if not main.sound:
        yield (
            "a program that parses: this one seems to have a syntax error, or output mixed into it"
        )
    if "include(" in main.source:
        yield "the files that the program includes"
    if _UNRELEASED.search(main.source):
        yield (
            "the commit of a package that the program adds from a repository or a folder;"
            " git+URL@REV pins one"
        )
    if names := assembler.undefined_in(main):
        yield (
            f"the program's definition of {', '.join(names)}:"
            " it may be in text that was taken for output"
        )
    yield from completion.gaps(main.source, language, explained=names)
    yield from (
        f"the code that starts with `{line}`: it does not parse, and was left out"
        for line in splitter.unread[:5]
    )
    if splitter.gave_up:
        yield (
            "any more code outside fences:"
            " so much only looked like code that the search was stopped"
        )
    if splitter.foreign:
        yield f"a use for the programs in another language ({splitter.foreign} left out)"
    if assembler.left_out:
        yield f"a place for some pieces of code ({assembler.left_out} left out)"


def make_draft(thread: Thread, decode: Decoder, as_of: date | None = None) -> Draft:
    blocks = [list(blocks_of(post.text)) for post in thread.posts]
    texts = ["\n".join(line for block in post for line in block.lines) for post in blocks]
    tags = [[block.tag or "" for block in post] for post in blocks]
    # A later post may port the program to the other language; the report is about the first.
    by_post = (
        language_of(text, each, by_code=True) for text, each in zip(texts, tags, strict=True)
    )
    language = next(filter(None, by_post), None) or language_of(
        "\n".join(texts), (t for each in tags for t in each)
    )
    if language is None:
        raise UsageError(_NO_PROGRAM)
    splitter, assembler = Splitter(language), Assembler(language)
    posts = [[piece for block in post for piece in splitter.split(block)] for post in blocks]
    for number, pieces in enumerate(posts):
        assembler.read(number, pieces)
    programs = [_amended(each, language, posts[each.post]) for each in assembler.programs]
    if not programs:
        raise UsageError(_NO_PROGRAM)
    main = _main(programs)
    decoded = list(decode(texts)) if language is Language.JULIA else []
    searched = ("\n".join(map(_about_versions, pieces)) + "\n" for pieces in posts)
    clues = [clue for post, text in enumerate(searched) for clue in clues_in(text, language, post)]
    clues += [
        *(each for each in decoded if isinstance(each, Clue)),
        *clues_in(thread.title or "", language, main.post),
    ]
    day, dated_by = _date(thread.posts, main, as_of)
    pins = Pins(clues, language, main.post, day)
    runtime, packages = (
        pins.runtime(),
        pins.packages(needed_by([main.source], language), texts[main.post]),
    )

    def variant(program: Program) -> DraftVariant:
        own, pinned = Pins(clues, language, program.post, day), {guess.name for guess in packages}
        added = own.packages(
            {n: why for n, why in needed_by([program.source], language).items() if n not in pinned},
            "",
        )
        moved = own.moved_from([runtime, *packages]) if program.post != main.post else ()
        moves = (*moved, *(guess for guess in added if guess.name not in pinned))
        return DraftVariant(program, moves, tuple(completion.gaps(program.source, language)))

    bug = _bug(main, programs, posts, thread.title or "")
    missing = [*pins.missing, *(each for each in decoded if isinstance(each, str))]
    conditions = conditions_in(_texts(posts[main.post]), main.source, language)
    missing += [*_unused(main, language, splitter, assembler), *conditions.missing]
    if bug is None:
        missing.append(
            "the failure: no output in the report shows one, so [bug] is for you to write"
        )
    if day is None and packages:
        missing.append("the date; --as-of gives it")
    return Draft(
        thread=thread,
        language=language,
        program=main,
        bug=bug,
        runtime=runtime,
        packages=tuple(packages),
        companions=tuple(pins.companions(packages, texts[main.post])),
        as_of=day,
        dated_by=dated_by,
        variants=tuple(variant(each) for each in programs if each is not main),
        missing=tuple(dict.fromkeys(missing)),
        conditions=conditions,
    )
