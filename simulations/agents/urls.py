from django.urls import path
from rest_framework.routers import SimpleRouter

from simulations.agents import pages
from simulations.agents.api import Agents

urlpatterns = [
    path("agents/", pages.agent_list, name="agents"),
    path("agents/new/", pages.agent_new, name="agent-new"),
    path("agents/<uuid:pk>/", pages.agent_overview, name="agent"),
    path("agents/<uuid:pk>/configuration/", pages.agent_configuration, name="agent-configuration"),
    path("agents/<uuid:pk>/delete/", pages.agent_delete, name="agent-delete"),
]

router = SimpleRouter()
router.register("agents", Agents)
api_patterns = router.urls
