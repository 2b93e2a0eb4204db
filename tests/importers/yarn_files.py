"""Small Hadoop configuration files."""

DOMINANT = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


def hadoop(settings):
    """A file with each property on a line of its own, from line 2."""
    properties = (f"<property><name>{name}</name><value>{value}</value></property>" for name, value in settings.items())
    return "\n".join(["<configuration>", *properties, "</configuration>"])


def scheduler(*lines):
    return hadoop({f"yarn.scheduler.capacity.{line.partition('=')[0]}": line.partition("=")[2] for line in lines})
