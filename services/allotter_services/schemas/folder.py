"""The generated files of the folder, by their paths within it."""

from pathlib import Path

import msgspec
import yaml

from allotter.reasons import REASON_CODES
from allotter_services.schemas.asyncapi import asyncapi_document
from allotter_services.schemas.events import command_schemas, decision_schemas, short_name
from allotter_services.schemas.examples import first_of_each_type

STORY = "story.yaml"


def generated_files(folder: Path) -> dict[str, str]:
    commands, decisions = command_schemas(), decision_schemas()
    examples = first_of_each_type(folder / STORY)
    files = {
        "asyncapi.yaml": yaml.safe_dump(asyncapi_document(commands, decisions), sort_keys=False, width=110),
        "reason-codes.json": _json(REASON_CODES),
    }
    for kind, schema in (commands | decisions).items():
        if kind not in examples:
            raise LookupError(f"{folder / STORY} leads to no {kind}; add a command that does")
        files[f"{short_name(kind)}.schema.json"] = _json(schema)
        files[f"examples/{short_name(kind)}.json"] = _json(examples[kind])
    return files


def write_folder(folder: Path) -> None:
    files = generated_files(folder)
    for stale in [*folder.glob("*.schema.json"), *folder.glob("examples/*.json")]:
        stale.unlink()
    (folder / "examples").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"
