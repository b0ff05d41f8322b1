from django.urls import path
from rest_framework.routers import SimpleRouter

from tracing_ui.traces.api import Projects
from tracing_ui.traces.pages import trace
from tracing_ui.traces.receiver import receive_traces

urlpatterns = [
    path("v1/traces", receive_traces, name="receiver"),
    path("traces/<slug:otlp_id>/", trace.trace_detail, name="trace"),
]

router = SimpleRouter()
router.register("projects", Projects)
api_patterns = router.urls
