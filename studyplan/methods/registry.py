"""Finds the methods of each kind, and makes a plan's slot from them: the name picks the class that validates it."""

from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Union

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, SchemaValidator, core_schema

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
    """Marks a field that takes any method of these families, as a mapping or as its bare name.

    A family is imported when a plan first fills the slot, and only the named method's model is built.
    """

    def __init__(self, *families: str, unnamed: str | None = None) -> None:
        self.families = families
        self.unnamed = unnamed

    @property
    def methods(self) -> dict[str, type[Method]]:
        return methods_in(*self.families)

    @property
    def tag(self) -> str:
        return next(iter(self.methods.values())).tag

    @cached_property
    def _by_name(self) -> SchemaValidator:
        """A union, so that the location of an error holds the method's name."""
        choices: dict[str, Any] = {
            name: core_schema.no_info_plain_validator_function(method.model_validate)
            for name, method in self.methods.items()
        }
        return SchemaValidator(core_schema.tagged_union_schema(choices, self.tag))

    def _validate(self, given: Any) -> Any:
        if isinstance(given, tuple(self.methods.values())):
            return given
        given = {self.tag: given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            raise refuse("one method is expected here", f"write its name, or `{{{self.tag}: NAME, option: value}}`")
        name = given.get(self.tag) or self.unnamed
        if not isinstance(name, str):
            raise refuse(f"`{self.tag}` is missing", f"add `{self.tag}: NAME`; {offer('', list(self.methods))}")
        if name not in self.methods:
            raise refuse(f"there is no {self.tag} `{name}` here", offer(name, list(self.methods)), self.tag)
        return self._by_name.validate_python({**given, self.tag: name})

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._validate, core_schema.any_schema())

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        union: Any = Union[tuple(self.methods.values())]  # noqa: UP007
        mappings = handler(core_schema.list_schema(TypeAdapter(union).core_schema))["items"]
        return {"anyOf": [{"enum": list(self.methods)}, *mappings.get("anyOf", [mappings])]}
