from simulations.scenarios.models import SPEC_FIELDS, Scenario
from tracing_ui.accounts.scoping import OwnedModelViewSet, OwnedSerializer


class ScenarioSerializer(OwnedSerializer):
    class Meta:
        model = Scenario
        fields = ["id", *SPEC_FIELDS, "created_at"]


class Scenarios(OwnedModelViewSet):
    queryset = Scenario.objects.all()
    serializer_class = ScenarioSerializer
