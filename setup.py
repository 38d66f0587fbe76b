"""What pyproject.toml cannot say: the compiled parts, and two top-level folders that install inside the package."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Installed as shardwise.pipelines and shardwise.transforms, because users' own folders shadow the bare names.
MOVED = ("pipelines", "transforms")

packages = find_packages(include=["shardwise", "shardwise.*"], exclude=[f"shardwise.{name}*" for name in MOVED])
packages += [f"shardwise.{name}" for name in find_packages(include=[f"{name}*" for name in MOVED])]

scanner = [
    Extension(
        f"shardwise.scanner.{module}",
        [f"shardwise/scanner/{module}.pyx"],
        depends=sorted(str(header) for header in Path("shardwise/scanner").glob("*.h")),
        include_dirs=["shardwise/scanner"],
        language="c++",
        extra_compile_args=["-std=c++17", "-O3", "-g0"],
    )
    for module in sorted(source.stem for source in Path("shardwise/scanner").glob("*.pyx"))
]

# No Python module, but a library that keeps the Java servers of a Flink job on loopback.
preloaded = Extension("shardwise.pipelines.runners.loopback_bind", ["pipelines/runners/loopback_bind.c"])

setup(
    packages=packages,
    package_dir={"shardwise": "shardwise"} | {f"shardwise.{name}": name for name in MOVED},
    ext_modules=cythonize(scanner, build_dir="build/cython") + ([preloaded] if sys.platform == "linux" else []),
    options={"build_ext": {"parallel": True}},
)
