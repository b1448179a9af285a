"""The results that a folder holds when a run begins: marking them as stale, and keeping them."""

import logging
import posixpath
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.plan import Plan
from recoexp.files import STORE, checksum, publish_once, refuse_links
from recoexp.runner import manifest_file
from recoexp.runner.manifest_file import STALE_FILE, STALE_NOTICE
from recoexp.seeds import digest
from recoexp.studies.manifests import FORMAT, Manifest, comparable_data

log = logging.getLogger(__name__)

# These change no fit. The data's checksums stand for how the data sets were read.
_NOT_COMPARED = ("datasets", "figures", "tables", "fit_timeout")


def mark_if_stale(folder: Path, plan: Plan) -> None:
    """Say in the folder that its results are not this plan's, if they are not."""
    published = manifest_file.read(folder)
    if published and not _came_from(published, plan):
        manifest_file.outputs_in(folder).publish({STALE_FILE: STALE_NOTICE.encode()})


def why_stale(folder: Path) -> str | None:
    """A sentence, if the folder's results are not those of its latest run."""
    if (folder / STALE_FILE).exists():
        return STALE_NOTICE
    published = manifest_file.read(folder)
    try:
        plan = Plan.load(folder / STORE)
    except ResultsError:  # the tables can be read without it
        return None
    if published and plan and not _came_from(published, plan):
        return STALE_NOTICE
    return None


def keep_unless_replaceable(
    folder: Path, names: set[str], manifest: Manifest, files: dict[str, bytes]
) -> None:
    """Copy the results `names` to a folder of their own, unless nothing is lost without them.

    `manifest` and `files` are the new results that are about to take their place.
    """
    published = manifest_file.read(folder)
    if published and (_is_continued(published, manifest) or _can_be_rebuilt(published, folder)):
        return
    contents = {name: (folder / name).read_bytes() for name in sorted(names)}
    if contents.items() <= files.items():
        return
    if published and _is_recomputed(published, manifest) and _same_numbers(contents, files):
        return
    keep(folder, contents)


def keep(folder: Path, results: dict[str, bytes]) -> None:
    """Copy these results and their manifest to a folder of their own, and say so."""
    published = manifest_file.read(folder)
    contents = dict(results)
    if published:
        contents[manifest_file.FILE] = (folder / manifest_file.FILE).read_bytes()
    # Named by the results, so that a second try after a kill completes the same copy.
    identity = digest(published or [checksum(content) for content in contents.values()])
    copy = folder / f"earlier-{identity[:8]}"
    refuse_links(folder, [posixpath.dirname(f"{copy.name}/{name}") for name in contents])
    for name, content in contents.items():
        publish_once(copy / name, content)
    why = f"No records here could rebuild the results that were in {folder}"
    if published and published["format"] < FORMAT:
        why = f"The results that were in {folder} follow the rules of format {published['format']}"
    log.warning("%s, so they are kept in %s.", why, copy)


def _came_from(published: Manifest, plan: Plan) -> bool:
    if "plan" in published:
        return published["plan"] == plan.id
    # In format 1, a manifest need not name its plan.
    return all(published[part] == plan.manifest[part] for part in ("config", "data", "versions"))


def _is_continued(published: Manifest, new: Manifest) -> bool:
    """Whether the new results are of the same plan, with at least as many of its records."""
    same_plan = published["format"] == FORMAT and published.get("plan") == new["plan"]
    return same_plan and new["fits"]["done"] >= published["fits"]["done"]


def _is_recomputed(published: Manifest, new: Manifest) -> bool:
    """Whether the same config has computed all of its fits on the same data, by the same rules."""
    if published["format"] < FORMAT:
        return False
    same_data = comparable_data(published, new) == comparable_data(new, published)
    return not new["partial"] and _settings(published) == _settings(new) and same_data


def _settings(manifest: Manifest) -> dict[str, object]:
    return {key: value for key, value in manifest["config"].items() if key not in _NOT_COMPARED}


def _same_numbers(old: dict[str, bytes], new: dict[str, bytes]) -> bool:
    """Whether the tables are the same, apart from run times.

    The same config gives other numbers if a plug-in or recoexp has changed.
    """
    tables = [name for name in old if name.endswith(".csv") and not name.startswith("timings")]
    return all(old[name] == new.get(name) for name in tables)


def _can_be_rebuilt(published: Manifest, folder: Path) -> bool:
    if published["format"] < FORMAT:  # its records would now give tables by other rules
        return False
    store = folder / STORE
    for plan in Plan.all_in(store):
        if _came_from(published, plan):
            return len(plan.status(store).done) >= published["fits"]["done"]
    return False
