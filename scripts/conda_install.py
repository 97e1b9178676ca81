"""Install conda-forge's packages in a prefix, on a machine that has no conda or micromamba."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def install_packages(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install_packages(sys.argv[1], sys.argv[2:]))
