"""Java, Redis and Kafka's jars: from PATH where they are there, else installed into the cache."""

import functools
import os
import re
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

from allotter_services.local.cache import cache_folder, from_conda_forge, install_once
from allotter_services.local.child import Child

KAFKA_VERSION = "4.3.2"
_OLDEST_JAVA = 17
_OLDEST_REDIS = 7
_OPENJDK = f"openjdk >={_OLDEST_JAVA},<22"
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_SYSTEM_TRUST_STORES = (Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts"))


def find_or_install(program: str, *packages: str) -> Path:
    """`program` from PATH, or else from these conda-forge packages."""
    found = shutil.which(program)
    return Path(found) if found else from_conda_forge(program, *packages)


def redis_server() -> Path:
    found = _on_path("redis-server", "--version", r"v=(\d+)", _OLDEST_REDIS)
    return found or from_conda_forge("redis-server", f"redis-server >={_OLDEST_REDIS}")


@functools.cache
def java() -> Path:
    found = _on_path("java", "-version", r'version "(\d+)', _OLDEST_JAVA)
    return found or from_conda_forge("java", _OPENJDK)


def kafka_classpath() -> str:
    return str(install_once(f"kafka-{KAFKA_VERSION}", f"Apache Kafka {KAFKA_VERSION}", _fetch_kafka) / "libs" / "*")


def _on_path(program: str, version_flag: str, major_version: str, oldest: int) -> Path | None:
    """`program` from PATH, unless it is too old."""
    if not (found := shutil.which(program)):
        return None
    banner = subprocess.run([found, version_flag], capture_output=True, text=True)
    version = re.search(major_version, banner.stdout + banner.stderr)
    return Path(found) if version and int(version[1]) >= oldest else None


def _fetch_kafka(folder: Path) -> None:
    pom = folder / "pom.xml"
    pom.write_bytes(resources.files(__package__).joinpath("kafka-pom.xml").read_bytes())
    environment = _maven_environment()
    properties = {
        "kafka.version": KAFKA_VERSION,
        "includeScope": "runtime",
        "outputDirectory": folder / "libs",
        "maven.repo.local": cache_folder() / "maven",
    }
    mvn = find_or_install("mvn", "maven", _OPENJDK)  # the same Java, so that it is downloaded once
    command: list[str | Path] = [mvn, "--batch-mode", "--update-snapshots", "--file", pom]
    command += [*(f"-D{name}={value}" for name, value in properties.items()), _COPY_JARS]
    maven = Child("Maven", command, folder / "maven.log", environment)
    print(f"  fetching about 45 MB of jars with Maven; its log is {maven.log}", file=sys.stderr, flush=True)
    maven.run()


def _maven_environment() -> dict[str, str]:
    """Makes Maven run on the Java that Kafka will use."""
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"}
    environment["PATH"] = os.pathsep.join([str(java().parent), *os.get_exec_path(), os.defpath])
    # conda-forge's Java has a trust store of its own, which lacks any authority that the site has added.
    store = next(filter(Path.exists, _SYSTEM_TRUST_STORES), None)
    if store and java().is_relative_to(cache_folder()):
        environment["MAVEN_OPTS"] = f"-Djavax.net.ssl.trustStore={store} {environment.get('MAVEN_OPTS', '')}"
    return environment
