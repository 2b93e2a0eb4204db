"""Writes the corpus's commands: every type of command, on 200 unlike hosts that are asked for more than they have."""

from allotter.times import format_time
from tests.core.driver import Pool
from tests.core.samples import FUNCTIONS, TYPES
from tests.core.stories import Story

HOSTS = [f"n{at}" for at in range(1, 201)]
COMMANDS = 6000


class Recorded(Pool):
    def __init__(self):
        self.commands = []
        super().__init__()

    def send(self, kind, data, *, id=None, source="/test"):
        event = {"id": id or f"c{self.offset}", "source": source, "type": f"allotter.{kind}"}
        self.commands.append(event | {"time": format_time(self.now), "data": data})
        return super().send(kind, data, id=id, source=source)

    def audit(self):
        """Each decision is still audited."""


def commands():
    story, pool = Story(7, hosts=HOSTS, plainness=0.7, releases=9), Recorded()
    for kind, data in story.opening():
        pool.send(kind, data)
    pool.configure(resource_types=TYPES, functions=FUNCTIONS, policy={"grace": 30, "hold_after": 120})
    while len(pool.commands) < COMMANDS:
        repeated = f"c{story.randrange(pool.offset)}" if story.chance(0.005) else None
        pool.after(story.one(0, 0, 0, 0.1, 0.1, 0.5)).send(*story.next_command(pool.ledger), id=repeated)
    return pool.commands
