"""Query parameters that a page's form defines."""

from typing import TypeVar

from django import forms
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

Form = TypeVar("Form", bound=forms.Form)
TYPES: dict[type[forms.Field], OpenApiTypes] = {
    forms.DateTimeField: OpenApiTypes.DATETIME,
    forms.FloatField: OpenApiTypes.NUMBER,
    forms.IntegerField: OpenApiTypes.INT,
    forms.UUIDField: OpenApiTypes.UUID,
}


def parameters_of(*form_classes: type[forms.Form]) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(
            name,
            TYPES.get(type(field), OpenApiTypes.STR),
            enum=[value for value, _ in getattr(field, "choices", ()) if value] or None,
        )
        for form_class in form_classes
        for name, field in form_class.base_fields.items()
    ]


def valid(form_class: type[Form], request: Request) -> Form:
    form = form_class(request.query_params)
    if not form.is_valid():
        raise ValidationError({name: [str(error) for error in errors] for name, errors in form.errors.items()})
    return form
