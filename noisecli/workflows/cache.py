"""`cache`: find and clear the cache."""

from noisecli.config import CacheOptions
from noisecli.features.cache import cached_files
from noisecli.records import Listener
from noisecli.workflows.results import CacheState


def cache(options: CacheOptions, on: Listener) -> CacheState:
    files = cached_files(options.cache_folder)
    size = sum(path.stat().st_size for path in files)
    for path in files if options.clear else ():
        path.unlink(missing_ok=True)
    return CacheState(folder=options.cache_folder, files=len(files), bytes=size, cleared=options.clear)
