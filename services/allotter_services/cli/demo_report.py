"""What `allotter demo` shows: its progress, the result, and what to try next."""

import asyncio
import shlex
import shutil
import sysconfig
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from allotter_services.cli.consoles import err, out
from allotter_services.cli.tables import draw
from allotter_services.cli.terminal import plain
from allotter_services.cli.view_tables import capacity_bars, queue_tree
from allotter_services.local.demo import stream
from allotter_services.local.sample import BLOCKER, GANG, WAITER, sample_commands
from allotter_services.local.stack import Stack
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents


def show_sample(stack: Stack) -> None:
    commands = sample_commands()
    err.print("Streaming a generated cluster and workload through it")
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=err) as progress:
        task = progress.add_task("Deciding commands", total=len(commands))
        contents = asyncio.run(stream(stack.settings, commands, lambda count: progress.advance(task, count)))
    say(f"\n{len(commands)} commands led to {contents.position.sequence} decisions.\n")
    draw(capacity_bars(contents.capacity))
    say("")
    draw(queue_tree(contents.queues, contents.capacity["resources"]))
    say("")
    _show_landmarks(contents)


def suggest_while_up(stack: Stack) -> None:
    say(f"\nDashboard: {stack.parts['gateway'].address}\n\nCtrl-C stops the stack. Try next, in another terminal:")
    allotter = how_to_run()
    suggest(
        ("Point at this stack", stack.folder.load_env_command),
        ("Ask for half a GPU", f"{allotter} request mine gpu=0.5 cpu=2"),
        (f"Ask why {WAITER} waits", f"{allotter} explain {WAITER}"),
        ("Kill the allocator, which restarts and recovers from its log", f"kill -9 {stack.parts['allocator'].pid}"),
        (f"Make room for {WAITER}", f"{allotter} release {BLOCKER}"),
        ("See what is in use", f"{allotter} capacity"),
    )


def suggest_after_exit(stack: Stack) -> None:
    say(f"\nDashboard: {stack.parts['gateway'].address} (it stops now, with the demo)\n\nTry next:")
    allotter = how_to_run()
    suggest(
        ("Leave the demo running, with its dashboard", f"{allotter} demo --stay"),
        ("Start an empty stack of your own", f"{allotter} up"),
    )


def _show_landmarks(contents: Contents) -> None:
    for allocation in contents.rows(Table.ALLOCATIONS):
        if allocation["name"] == GANG:
            say(f"The gang {GANG} runs on {', '.join(member['host'] for member in allocation['members'])}.")
    for waiter in contents.rows(Table.WAITING):
        if waiter["name"] == WAITER:
            say(f"{WAITER} waits: {plain(waiter['reason']['message'])}")


def how_to_run() -> str:
    """After `make demo` the command is in a virtual environment that is not on PATH."""
    script = Path(sysconfig.get_path("scripts"), "allotter")
    return shlex.quote(str(script)) if script.exists() and shutil.which("allotter") != str(script) else "allotter"


def suggest(*lines: tuple[str, str]) -> None:
    for why, command in lines:
        say(f"  {why}:\n    $ {command}")


def say(text: str) -> None:
    out.print(text, soft_wrap=True)
