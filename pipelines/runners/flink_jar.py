"""Finds Beam's job server for a version of Flink, and fetches it the first time."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import apache_beam as beam
from apache_beam.utils.subprocess_server import JavaJarServer

from shardwise.errors import ShardwiseError

# Some mirrors lack the job server, a very large jar. The plain runner holds the same driver, and this release of it
# is the one that the tests run on.
_PLAIN_RELEASE = "2.70.0"

_POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shardwise</groupId><artifactId>job-server</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>
"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def job_server_jar(flink_version: str) -> str:
    """The path of a jar in Beam's cache. Maven fetches it if it is installed, since it knows the user's mirrors."""
    artifact = f"beam-runners-flink-{flink_version}-job-server"
    published = Path(JavaJarServer.JAR_CACHE) / f"{artifact}-{beam.__version__}.jar"
    assembled = published.with_name(f"beam-runners-flink-{flink_version}-{_PLAIN_RELEASE}") / "job-server.jar"
    if cached := next(filter(Path.is_file, (published, assembled)), None):
        return str(cached)
    coordinates = f"org.apache.beam:{artifact}:{beam.__version__}"
    print(f"Fetching {coordinates}, once.", file=sys.stderr, flush=True)
    try:
        if not shutil.which("mvn"):
            url = JavaJarServer.path_to_maven_jar(artifact, "org.apache.beam", beam.__version__)
            return str(JavaJarServer.local_jar(url))
        published.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=published.parent) as scratch:
            if _maven(Path(scratch), "dependency:copy", f"-Dartifact={coordinates}"):
                return str(Path(scratch, "jars", published.name).replace(published))
            print(f"It is not available. Assembling one from Beam {_PLAIN_RELEASE}.", file=sys.stderr, flush=True)
            if _assemble(Path(scratch), flink_version, assembled):
                return str(assembled)
    except (OSError, RuntimeError) as error:
        print(error, file=sys.stderr)
    raise ShardwiseError(f"Cannot fetch {coordinates} from Maven. Download it, and name it as flink.job_server_jar.")


def _assemble(scratch: Path, flink_version: str, target: Path) -> bool:
    """Make a jar that only names the driver, and the jars beside it."""
    needed = [
        ("org.apache.beam", f"beam-runners-flink-{flink_version}", _PLAIN_RELEASE),
        ("org.slf4j", "slf4j-simple", "1.7.36"),
        ("org.slf4j", "slf4j-api", "1.7.36"),
    ]
    (scratch / "pom.xml").write_text(_POM.format("".join(_DEPENDENCY.format(*parts) for parts in needed)))
    if not _maven(scratch, "dependency:copy-dependencies", "-DincludeScope=runtime"):
        return False
    folder = scratch / "jars"
    # A manifest's lines are short, and one that starts with a space continues the last.
    class_path = "\n  ".join(sorted(jar.name for jar in folder.glob("*.jar")))
    manifest = f"Main-Class: org.apache.beam.runners.flink.FlinkJobServerDriver\nClass-Path: {class_path}\n"
    with zipfile.ZipFile(folder / target.name, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}")
    if not target.exists():  # Another launcher may have been quicker.
        folder.replace(target.parent)
    return True


def _maven(folder: Path, *arguments: str) -> bool:
    command = ["mvn", "--batch-mode", "--quiet", *arguments, f"-DoutputDirectory={folder / 'jars'}"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0
