"""Finds the methods of each kind, and makes a plan's slot from them: a union tagged by the method's name."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any, Union

from pydantic import Discriminator, GetCoreSchemaHandler, GetJsonSchemaHandler, Tag
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from studyplan.methods.method import Method
from studyplan.methods.options import refuse
from studyplan.wording import offer


def classes_in(package: str) -> Iterator[type]:
    """The classes that a package's modules define, so that a new one needs no entry in any list."""
    for entry in iter_modules(import_module(package).__path__):
        module = import_module(f"{package}.{entry.name}")
        yield from (
            each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__
        )


def method_families() -> list[str]:
    return [entry.name for entry in iter_modules(import_module(str(__package__)).__path__) if entry.ispkg]


@cache
def methods_in(*families: str) -> dict[str, type[Method]]:
    """The methods in those subpackages, by keyword."""
    classes = (each for family in families for each in classes_in(f"{__package__}.{family}"))
    named = (each for each in classes if issubclass(each, Method) and each.tag in each.model_fields)
    return {method.keyword(): method for method in sorted(named, key=lambda method: method.keyword())}


class AnyOf:
    """Marks a field that takes any method of these families, as a mapping or as its bare name."""

    def __init__(self, *families: str, unnamed: str | None = None) -> None:
        self.methods = methods_in(*families)
        self.tag = next(iter(self.methods.values())).tag
        self.unnamed = unnamed

    def _named(self, given: Any) -> Any:
        if isinstance(given, Method):
            return given
        given = {self.tag: given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            raise refuse("one method is expected here", f"write its name, or `{{{self.tag}: NAME, option: value}}`")
        name = given.get(self.tag) or self.unnamed
        if not isinstance(name, str):
            raise refuse(f"`{self.tag}` is missing", f"add `{self.tag}: NAME`; {offer('', list(self.methods))}")
        if name not in self.methods:
            raise refuse(f"there is no {self.tag} `{name}` here", offer(name, list(self.methods)), self.tag)
        return {**given, self.tag: name}

    def _keyword(self, given: Any) -> str:
        return given.keyword() if isinstance(given, Method) else str(given[self.tag])

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        members = tuple(Annotated[method, Tag(name)] for name, method in self.methods.items())
        union = Annotated[Union[members], Discriminator(self._keyword)]  # type: ignore[valid-type]  # noqa: UP007
        return core_schema.no_info_before_validator_function(self._named, handler.generate_schema(union))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        mappings = handler(schema)["oneOf"]
        return {"anyOf": [{"enum": list(self.methods)}, *mappings]}
