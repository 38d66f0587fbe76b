"""Packs the running Shardwise for workers, from a checkout or an install alike.

It goes as source, because a scanner that was compiled here may need newer system libraries than the workers have.
"""

import io
import tarfile
from collections.abc import Iterator, Mapping
from importlib import import_module, metadata
from pathlib import Path

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=77", "Cython>=3.0.10,<4"]
build-backend = "setuptools.build_meta"
"""

# The extensions are those of the project's own setup.py, which an install does not have.
_SETUP = """\
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup

scanner = [
    Extension(
        f"shardwise.scanner.{{source.stem}}",
        [str(source)],
        include_dirs=["shardwise/scanner"],
        language="c++",
        extra_compile_args=["-std=c++17", "-O3", "-g0"],
    )
    for source in Path("shardwise/scanner").glob("*.pyx")
]
setup(
    name="shardwise",
    version={version!r},
    install_requires={requirements!r},
    packages=find_namespace_packages(include=["shardwise*"]),
    package_data={{"": ["*"]}},
    ext_modules=cythonize(scanner, build_dir="build/cython"),
    options={{"build_ext": {{"parallel": True}}}},
)
"""


def pack(folder: Path, pins: Mapping[str, str]) -> Path:
    """Write a source package that requires exactly `pins` into the folder, and return its path."""
    version = metadata.version("shardwise")
    requirements = [f"{name}=={pinned}" for name, pinned in pins.items()]
    files = {name: path.read_bytes() for name, path in _sources()}
    files["pyproject.toml"] = _PYPROJECT.encode()
    files["setup.py"] = _SETUP.format(version=version, requirements=requirements).encode()
    package = folder / f"shardwise-{version}.tar.gz"
    with tarfile.open(package, "w:gz") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(f"shardwise-{version}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return package


def _sources() -> Iterator[tuple[str, Path]]:
    # In a checkout, the last two lie beside the first and not within it.
    for package in ("shardwise", "shardwise.pipelines", "shardwise.transforms"):
        root = Path(import_module(package).__path__[0])
        for path in root.rglob("*"):
            relative = path.relative_to(root)
            is_hidden = any(part.startswith(".") for part in relative.parts)
            if path.is_file() and path.suffix not in (".pyc", ".so") and not is_hidden:
                yield f"{package.replace('.', '/')}/{relative.as_posix()}", path
