"""An archive of Kafka's loaded classes, with which a broker starts in half the time. Running this module makes it.

Java passes over an archive that was made by another version, or from other jars.
"""

import asyncio
import os
import tempfile
from pathlib import Path

from allotter.kafka import create_pool
from allotter.settings import Settings
from allotter_services.local.cache import cache_folder, install_once
from allotter_services.local.programs import KAFKA_VERSION
from allotter_services.local.servers import SMALL_JVM, Kafka
from tests.support.waiting import PATIENCE

_NAME, _FILE = f"kafka-{KAFKA_VERSION}-classes", "classes.jsa"


def use():
    """For every broker that this process or its children start."""
    if (cache_folder() / _NAME / ".complete").exists():
        os.environ.setdefault("JAVA_TOOL_OPTIONS", f'"-XX:SharedArchiveFile={cache_folder() / _NAME / _FILE}"')


def _record(folder):
    options = (*SMALL_JVM, f"-XX:ArchiveClassesAtExit={folder / _FILE}")
    with tempfile.TemporaryDirectory() as data, Kafka(Path(data), java_options=options) as broker:
        asyncio.run(create_pool(Settings(kafka=broker.address, replication_factor=1)))
        broker.stop(grace=PATIENCE)


if __name__ == "__main__":
    install_once(_NAME, "an archive of Kafka's classes", _record)
