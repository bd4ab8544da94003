"""Writes the manual's lists of commands, calls, keys and settings from the code. Run this file after any changes."""

import argparse
import ast
import dataclasses
import inspect
import typing
from collections import Counter
from pathlib import Path

import chondroid
from chondroid.cli.parser import build_parser
from chondroid.contract.fields import Fields
from chondroid.contract.sequences import SEQUENCE_LABELS
from chondroid.contract.signs import EXCLUSION_LABELS, SIGN_LABELS
from chondroid.contract.sites import SITES
from chondroid.reports.results_sheet import results_frame
from chondroid.training import recipe, settings

DOCS = Path(__file__).resolve().parents[2] / "docs"
LOGIC = DOCS.parent / "ChondroidGrading/ChondroidGradingLib/logic.py"
MARKER = "<!-- Testing/support/reference.py writes the rest of this page. -->\n"


def commands_of(parser):
    """Every parser that takes options of its own."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        return [parser]
    return [command for child in groups[0].choices.values() for command in commands_of(child)]


def spelling(action):
    if action.nargs == 0:
        return action.option_strings[0]
    values = "{" + ",".join(action.choices) + "}" if action.choices else action.metavar
    # A bar would end the table's cell.
    return " ".join([*action.option_strings, values.replace("|", "/")]) + "..." * (action.nargs == "+")


def options_of(command):
    actions = [action for action in command._actions if action.dest != "help"]
    return {(spelling(action), action.help.replace("%%", "%")): action for action in actions}


def option_table(options):
    rows = [f"| `{spelt}` | {meaning} |" for spelt, meaning in options]
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def shared_options(commands):
    """By flag, its commonest meaning, where several commands have that."""
    counts = Counter(option for command in commands for option in options_of(command))
    shared = {}
    for (spelt, meaning), count in counts.most_common():
        if count > 1 and spelt.startswith("--"):
            shared.setdefault(spelt.split()[0], (spelt, meaning))
    return sorted(shared.values())


def command_paragraphs():
    commands = commands_of(build_parser())
    shared = shared_options(commands)
    for command in commands:
        options = options_of(command)
        needed = [spelt for (spelt, _), action in options.items() if action.required]
        yield f"## {command.prog.removeprefix('chondroid ')}"
        yield f"`{' '.join([command.prog, *needed])}`"
        yield f"{command.description[0].upper()}{command.description[1:]}."
        own = [
            option for option in options if option not in shared and (option[1] or option[0] not in needed)
        ]
        if own:
            yield option_table(own)
        if flags := [f"`{option[0].split()[0]}`" for option in shared if option in options]:
            yield f"[Shared options](#shared-options): {', '.join(flags)}."
    yield "## Shared options"
    yield option_table(shared)


def call_of(name, function):
    """As it is typed: without annotations, and with the keywords of `**options` spelt out."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) and "*" not in words:
            words.append("*")
        if parameter.kind is parameter.VAR_KEYWORD:
            (keywords,) = typing.get_args(parameter.annotation)
            words += [f"{keyword}=..." for keyword in keywords.__annotations__]
        else:
            words.append(str(parameter.replace(annotation=parameter.empty)))
    return f"{name}({', '.join(words)})"


def python_paragraphs():
    public = {name: getattr(chondroid, name) for name in chondroid.__all__}
    yield "## Functions"
    for name, function in public.items():
        if inspect.isfunction(function):
            yield f"### {name}"
            yield f"`chondroid.{call_of(name, function)}`"
            yield inspect.getdoc(function)
    yield "## Types"
    for name, kind in public.items():
        if inspect.isclass(kind):
            yield f"### {name}"
            yield f"`chondroid.{name}`: {inspect.getdoc(kind)}"
            if kind in (chondroid.Case, chondroid.Signature, chondroid.DraftOutline):
                yield from described_keys(kind)


def in_backticks(names):
    return ", ".join(f"`{name}`" for name in names)


def comments_by_field(kind):
    """The comment after each field that the class itself declares, or else on the line above it."""
    source = inspect.getsource(kind)
    lines, comments = source.splitlines(), {}
    for field in ast.parse(source).body[0].body:
        if isinstance(field, ast.AnnAssign) and not field.target.id.startswith("_"):
            after = lines[field.end_lineno - 1][field.end_col_offset :].strip()
            comment = after or lines[field.lineno - 2].strip()
            comments[field.target.id] = comment[2:].rstrip(".") if comment.startswith("# ") else ""
    return comments


def described_keys(kind):
    comments = {}
    for owner in reversed(kind.__mro__[:-1]):
        comments |= comments_by_field(owner)
    if described := [f"- `{name}`: {comment}." for name, comment in comments.items() if comment]:
        yield "\n".join(described)
    if bare := [name for name, comment in comments.items() if not comment]:
        yield f"It {'also ' * bool(described)}has {in_backticks(bare)}."


def records_in(annotation):
    if dataclasses.is_dataclass(annotation):
        return [annotation]
    return [record for part in typing.get_args(annotation) for record in records_in(part)]


def result_paragraphs():
    yield "## results.csv"
    yield f"Its columns are {in_backticks(results_frame([], ['CLASS'], {}).columns)}."
    yield "## result.json"
    paths = {chondroid.Result: ""}
    for kind in (queue := [chondroid.Result]):
        yield from [f"### {paths[kind]}"] * bool(paths[kind])
        yield from described_keys(kind)
        for field in dataclasses.fields(kind):
            for record in records_in(field.type):
                if record is not Fields and not any(issubclass(known, record) for known in paths):
                    paths[record] = f"{paths[kind]}.{field.name}".lstrip(".")
                    queue.append(record)


def name_paragraphs():
    sequences = ", ".join(f"`{name}` ({label})" for name, label in SEQUENCE_LABELS.items())
    yield "## Names"
    yield f"The sequences are {sequences}."
    yield f"The signs are {in_backticks(SIGN_LABELS)}. These four prevent grading: {in_backticks(EXCLUSION_LABELS)}."
    yield f"The sites are {in_backticks(SITES)}."


def setting_text(name, field):
    """With its choices, the default first, or else with its default."""
    if typing.get_origin(field.annotation) is typing.Literal:
        values = list(dict.fromkeys([field.default, *typing.get_args(field.annotation)]))
    elif isinstance(field.default, tuple):
        values = list(field.default)
    else:
        values = [str(field.default).lower()] * isinstance(field.default, int | float | str)
    return f"`{name}` ({', '.join(values)})" if any(values) else f"`{name}`"


def recipe_paragraphs():
    yield "## Built-in recipes"
    yield "\n".join(f"- `{name}`: {recipe.load_recipe(name).description}" for name in recipe.RECIPE_NAMES)
    yield "## Keys"
    yield "Defaults are in brackets. Where there is a choice, the default comes first."
    for title, kind in (("", recipe.Recipe), ("tuning", recipe.Tuning), ("evaluation", recipe.Evaluation)):
        yield from [f"Under `{title}`:"] * bool(title)
        yield "\n".join(
            f"- {setting_text(name, kind.model_fields[name])}{': ' * bool(comment)}{comment}"
            for name, comment in comments_by_field(kind).items()
        )
    for title, kinds in (("Steps", settings.STEPS), ("Classifiers", settings.CLASSIFIERS)):
        yield f"## {title}"
        yield "\n".join(f"- `{name}`: {settings_text(kind)}" for name, kind in kinds.items())


def settings_text(kind):
    own = [setting_text(name, field) for name, field in kind.model_fields.items() if name != "per_family"]
    return f"{', '.join(own) or 'no settings'}. {kind.__doc__ or ''}".strip()


def logic_paragraphs():
    """From the source, since the class can be imported only in Slicer."""
    (logic,) = (node for node in ast.parse(LOGIC.read_bytes()).body if isinstance(node, ast.ClassDef))
    names = [node.name for node in logic.body if isinstance(node, ast.FunctionDef) and node.name[0] != "_"]
    yield "## Methods of the logic class"
    yield f"`ChondroidGradingLib/logic.py` documents each of these: {in_backticks(names)}."


PAGES = {
    "commands.md": command_paragraphs,
    "api.md": python_paragraphs,
    "formats.md": result_paragraphs,
    "inputs.md": name_paragraphs,
    "recipes.md": recipe_paragraphs,
    "slicer.md": logic_paragraphs,
}


def current(name):
    """The page's own opening, and then what the code says today."""
    opening, _ = (DOCS / name).read_text("utf-8").split(MARKER)
    return opening + MARKER + "".join(f"\n{paragraph}\n" for paragraph in PAGES[name]())


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(current(page), encoding="utf-8")
