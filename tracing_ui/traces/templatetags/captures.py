from django import template

from tracing_ui.traces.notices import notices_of

register = template.Library()
register.filter("notices", notices_of)
