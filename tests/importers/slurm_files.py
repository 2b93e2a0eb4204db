"""What a real Slurm was given and printed, in the run of capture_slurm.sh."""

from pathlib import Path

from allotter_services.importers.sources import Source

CAPTURED = Path(__file__).with_name("captured") / "slurm"


def captured(name):
    return Source.read(CAPTURED / name)
