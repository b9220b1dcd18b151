"""Where compiled kernels are kept: in the user's cache, and in an install that users share."""

import os
import shutil
from itertools import chain
from pathlib import Path

from platformdirs import user_cache_path

# Inside the package, so that only those who can change its code can change its machine code.
INSTALL_CACHE_DIRECTORY = Path(__file__).with_name(".kernel_cache")


def get_cache_directory() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("tdtui"))


def has_cached_kernel(name: str) -> bool:
    """Return whether some version of the kernel `name` is in either cache."""
    pattern = f"*/compiler.{name}_{'?' * 16}-*.nbi"
    return any(chain(get_cache_directory().glob(pattern), INSTALL_CACHE_DIRECTORY.glob(pattern)))


def copy_installed_kernel(versioned_name: str) -> None:
    """Copy a kernel from the install to the user's cache. Numba reads only where it can write."""
    for source in INSTALL_CACHE_DIRECTORY.glob(f"*/compiler.{versioned_name}-*"):
        destination = get_cache_directory() / source.relative_to(INSTALL_CACHE_DIRECTORY)
        if not destination.exists():
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, destination)
