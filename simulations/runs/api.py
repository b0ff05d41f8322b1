from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from simulations.outbound.policy import validate_url
from simulations.runs.deleting import delete_simulation
from simulations.runs.models import Run, Simulation
from simulations.runs.starting import check_size, is_started_here, run_again, start_run
from tracing_ui.accounts.scoping import OwnedModelViewSet, OwnedSerializer
from tracing_ui.db.transactions import write_transaction


class SimulationSerializer(OwnedSerializer):
    latest_run = serializers.SerializerMethodField()

    class Meta:
        model = Simulation
        fields = [
            *("id", "name", "agent", "scenarios", "repetitions", "concurrency", "capture_tool_calls"),
            *("trace_wait_seconds", "finish_early", "latest_run", "created_at"),
        ]

    def get_latest_run(self, simulation: Simulation) -> str | None:
        run_id = simulation.runs.order_by("number").values_list("pk", flat=True).last()
        return str(run_id) if run_id else None

    def update(self, instance: Simulation, validated_data: dict[str, Any]) -> Any:
        with write_transaction():
            super().update(instance, validated_data)
            check_size(instance.scenarios.count(), instance.repetitions)
        return instance


class NewRunSerializer(serializers.Serializer[Run]):
    id = serializers.UUIDField(read_only=True)
    status = serializers.CharField(read_only=True)
    label = serializers.CharField(max_length=200, required=False, allow_blank=True)  # type: ignore[assignment]
    agent_url = serializers.CharField(max_length=2000, required=False, write_only=True, validators=[validate_url])


class Simulations(OwnedModelViewSet):
    queryset = Simulation.objects.prefetch_related("scenarios")
    serializer_class = SimulationSerializer

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        with write_transaction():
            simulation = serializer.save()
            if is_started_here(simulation):
                start_run(simulation)

    def perform_destroy(self, instance: Simulation) -> None:
        delete_simulation(instance)

    @extend_schema(request=NewRunSerializer, responses={201: NewRunSerializer})
    @action(["post"], detail=True)
    def runs(self, request: Request, pk: str) -> Response:
        simulation, options = self.get_object(), NewRunSerializer(data=request.data)
        options.is_valid(raise_exception=True)
        return Response(NewRunSerializer(run_again(simulation, **options.validated_data)).data, status=201)
