"""Programs from conda-forge, installed once into the cache folder."""

import asyncio
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from remand.schemas.errors import RemandError, require_extra
from remand.schemas.folders import cache_path
from remand.schemas.identity import digest

_CHANNEL = "conda-forge"


def installed_prefix(*specs: str, dependencies: bool = True) -> Path | None:
    """What conda_prefix would give, if it would have nothing to fetch."""
    prefix = _prefix(specs, dependencies)
    return prefix if (prefix / ".complete").exists() else None


def conda_prefix(*specs: str, dependencies: bool = True) -> Path:
    """A folder that holds these conda-forge packages, with their programs in bin/.

    Without `dependencies`, each package is unpacked into a folder of its name, as suits data.
    """
    prefix = _prefix(specs, dependencies)
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    require_extra("local", "rattler")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            print(f"Fetching {', '.join(specs)} from conda-forge, once.", file=sys.stderr)
            try:
                # On a thread, because the caller may be inside an event loop already.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _install(specs, prefix, dependencies)).result()
            except Exception as error:  # rattler's errors share no base class
                raise RemandError(
                    f"can't install {', '.join(specs)} from conda-forge: {error}"
                ) from error
            complete.touch()
    return prefix


def _prefix(specs: tuple[str, ...], dependencies: bool) -> Path:
    name = re.split(r"[^\w.-]", min(specs))[0]
    return cache_path() / "programs" / f"{name}-{digest(sorted(specs), dependencies)[:8]}"


async def _install(specs: tuple[str, ...], prefix: Path, dependencies: bool) -> None:
    import rattler
    from rattler.package_streaming import download_and_extract

    downloads = cache_path() / "conda"
    # Mirrors, proxies and certificates come from the settings that pixi and rattler share.
    settings = rattler.Config.load_from_default_locations("pixi")
    client = rattler.Client.from_config(settings)
    gateway = rattler.Gateway(cache_dir=downloads / "index", client=client)
    if not dependencies:
        # Only unpacked: linking a Python package would need a Python in the prefix.
        platforms = [rattler.Subdir.current(), rattler.Subdir("noarch")]
        for spec in specs:
            found = await gateway.query([_CHANNEL], platforms, [spec], recursive=False)
            builds = [record for platform in found for record in platform]
            if not builds:
                raise LookupError(f"no package matches {spec}")
            newest = max(builds, key=lambda build: (build.version, build.build_number))
            folder = prefix / newest.name.normalized
            await download_and_extract(client, newest.url, folder, newest.sha256)
        return
    system = rattler.VirtualPackage.detect()
    await rattler.install(
        await rattler.solve([_CHANNEL], specs, gateway, virtual_packages=system),
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        show_progress=sys.stderr.isatty(),
    )
