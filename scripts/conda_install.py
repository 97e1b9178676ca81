"""Install one conda-forge package in a prefix, on a machine that has no conda or micromamba."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def install_package(prefix: str, spec: str) -> None:
    records = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install_package(sys.argv[1], sys.argv[2]))
