from django.urls import path
from rest_framework.routers import SimpleRouter

from simulations.scenarios import pages
from simulations.scenarios.api import Scenarios

urlpatterns = [
    path("scenarios/", pages.scenario_list, name="scenarios"),
    path("scenarios/new/", pages.scenario_edit, name="scenario-new"),
    path("scenarios/<uuid:pk>/", pages.scenario_edit, name="scenario"),
    path("scenarios/<uuid:pk>/delete/", pages.scenario_delete, name="scenario-delete"),
]

router = SimpleRouter()
router.register("scenarios", Scenarios)
api_patterns = router.urls
