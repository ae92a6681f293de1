"""A study's versions and workloads, each pair with its recipe. Nothing here runs or builds anything."""

from collections.abc import Mapping

from perfluence.core.errors import InputError, located, suggest
from perfluence.core.types import INACTIVE, Codes
from perfluence.data.run import Trial
from perfluence.data.study import CURRENT, Study, Version
from perfluence.measure.functions import Function
from perfluence.measure.recipe import Recipe
from perfluence.measure.versions import Code, absent_options, find_code
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.expression import Value


class Catalogue:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.versions = {version.name: version for version in study.versions or (Version(CURRENT),)}
        self.newest = next(reversed(self.versions))
        self.workloads = {workload.name: workload for workload in study.workloads}
        self.function = Function(study.run.function) if study.run.function else None
        self._codes: dict[str, Code] = {}
        self._absent: dict[str, tuple[str, ...]] = {}
        self._recipes: dict[tuple[str, str], Recipe] = {}

    def add_version(self, version: Version) -> None:
        if self.versions.get(version.name) != version:
            self.versions[version.name] = version
            self._codes.pop(version.name, None)
            self._absent.pop(version.name, None)
            self._recipes = {key: recipe for key, recipe in self._recipes.items() if key[0] != version.name}

    def code(self, version: str) -> Code:
        if version not in self.versions:
            raise InputError(f"there is no version '{version}'", remedy=suggest(version, self.versions))
        if version not in self._codes:
            with located(self.study.name):
                self._codes[version] = find_code(self.study, self.versions[version])
        return self._codes[version]

    def absent_options(self, version: str) -> tuple[str, ...]:
        if version not in self._absent:
            with located(self.study.name):
                self._absent[version] = absent_options(self.study, self.code(version))
        return self._absent[version]

    def recipe(self, version: str | None, workload: str | None) -> Recipe:
        key = (version or self.newest, workload or next(iter(self.workloads), ""))
        if key not in self._recipes:
            if key[1] and key[1] not in self.workloads:
                raise InputError(f"there is no workload '{key[1]}'", remedy=suggest(key[1], self.workloads))
            code, absent = self.code(key[0]), self.absent_options(key[0])
            with located(self.study.name):
                self._recipes[key] = Recipe(
                    self.study, code, self.workloads.get(key[1]), absent, self.function
                )
        return self._recipes[key]

    def recipes(self, version: str) -> list[Recipe]:
        return [self.recipe(version, workload) for workload in self.workloads or [""]]

    @property
    def switching_is_costly(self) -> bool:
        """Whether going to another configuration or version restarts a service or overwrites a build."""
        recipe, folders = self.recipe(None, None), {self.code(version).folder for version in self.versions}
        shares_folder = recipe.builds_per_configuration or len(folders) < len(self.versions)
        return self.study.service is not None or (recipe.builds_in_place and shares_folder)

    def narrow(self, codes: Codes, version: str) -> Codes:
        """Configurations as that version runs them: the options that it lacks are inactive."""
        space, absent = self.study.space, self.absent_options(version)
        if not absent:
            return codes
        narrowed = codes.copy()
        narrowed[:, [space.index(name) for name in absent]] = INACTIVE
        return space.deactivate(narrowed)

    def resolve(self, trial: Trial) -> tuple[Recipe, Mapping[str, Value | None]]:
        """A trial's recipe, and its configuration in the form that identifies it."""
        space, version = self.study.space, trial.version or self.newest
        configuration: Configuration = space.decode(
            self.narrow(space.encode([trial.configuration]), version)
        )[0]
        return self.recipe(version, trial.workload), configuration
